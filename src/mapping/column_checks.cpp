#include "mapping/column_checks.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "mapping/convert.h"
#include "mapping/kinds.h"
#include "mapping/mask.h"

namespace rowtide {
namespace {

struct LossText {
  Loss loss;
  std::string_view code;
  std::string_view effect;
  bool merges_values = false;  // Two values can become one.
};

constexpr auto loss_texts = std::to_array<LossText>({
    {Loss::rounding, "rounding", "values are rounded to fewer digits", true},
    {Loss::float_precision, "float_precision", "values are rounded to the nearest float", true},
    {Loss::time_precision, "time_precision", "the finest fractions of a second are lost", true},
    {Loss::time_dropped, "time_dropped", "the time of day is dropped", true},
    {Loss::date_dropped, "date_dropped", "the date is dropped", true},
    {Loss::zone_dropped, "zone_dropped", "values are written in UTC, with no zone"},
    {Loss::zone_assumed, "zone_assumed", "values are taken to be in UTC"},
    {Loss::padding, "padding", "values are padded, so trailing spaces lose their meaning", true},
    {Loss::range, "narrower_range", "a row with a number that does not fit is refused"},
    {Loss::length, "narrower_length", "a row with a value that is too long is refused"},
    {Loss::unreadable, "conversion",
     "values lose their spelling, and a row with one that does not convert is refused"},
    {Loss::parsed_by_target, "conversion",
     "the target reads each value in its own way, and may refuse the row", true},
});

class ColumnChecker {
 public:
  explicit ColumnChecker(const ColumnCase& column) : column_(column), rule_(column.rule) {}

  std::vector<Check> check(const std::optional<Conversion>& conversion) && {
    if (!conversion) {
      fail("bad_conversion", fmt::format("cannot be converted to {}", type_name()),
           "Choose another `type`, change the target column, or skip the column.");
      return std::move(checks_);
    }
    if (rule_.constant) {
      check_fixed_value("constant", *rule_.constant, *conversion);
    } else if (rule_.mask && rule_.mask->method != Mask::Method::truncate) {
      std::string buffer;
      check_fixed_value("mask", apply_mask(*rule_.mask, "", buffer), *conversion);
    } else {
      for (const Loss loss : conversion->losses) check_loss(loss, *conversion);
    }
    check_if_unfit();
    check_nulls();
    if (column_.is_key && rule_.mask && rule_.mask->method != Mask::Method::hash) {
      fail_key("its mask gives many values one result", "Use the hash mask, or another `key`.");
    }
    if (const Shared<Problem>& caveat = column_.target.type.caveat) {
      Problem problem = *caveat;
      problem.summary = fmt::format("{}: {}", column_.label, problem.summary);
      add(Check::Outcome::warning, std::move(problem));
    }
    return std::move(checks_);
  }

 private:
  const std::string& type_name() const { return column_.target.type.name; }

  void add(Check::Outcome outcome, Problem problem) {
    problem.column = column_.target.name;
    checks_.push_back({"mapping of " + column_.label, outcome, std::move(problem)});
  }

  void add(Check::Outcome outcome, std::string_view code, std::string_view what, std::string fix) {
    std::string origin = rule_.mask ? "masked" : "constant";
    if (column_.source != nullptr && !rule_.mask) origin = to_string(column_.source->type);
    add(outcome, {.code = fmt::format("mapping.{}", code),
                  .summary = fmt::format("{} ({}) {}.", column_.label, origin, what),
                  .fix = std::move(fix)});
  }

  void warn(std::string_view code, std::string_view effect, std::string fix) {
    add(Check::Outcome::warning, code, fmt::format("becomes {}: {}", type_name(), effect),
        std::move(fix));
  }

  void fail(std::string_view code, std::string_view what, std::string fix) {
    add(Check::Outcome::failed, code, what, std::move(fix));
  }

  void fail_key(std::string_view reason, std::string fix) {
    fail("lossy_key", fmt::format("is part of the key, and two rows could become one: {}", reason),
         std::move(fix));
  }

  // Whether distinct keys stay distinct in spite of a loss that can merge values.
  bool key_survives(Loss loss, const Conversion& conversion) const {
    if (!column_.is_key || rule_.constant) return true;
    if (loss == Loss::time_precision) return column_.target_judges_key_times;
    if (loss == Loss::padding) return conversion.from.kind != Kind::text;
    // ColumnMapper refuses such a key if its spelling changes.
    return conversion.loses(Loss::unreadable);
  }

  void check_loss(Loss loss, const Conversion& conversion) {
    const LossText& text = *std::ranges::find(loss_texts, loss, &LossText::loss);
    if (text.merges_values && !key_survives(loss, conversion)) {
      fail_key(fmt::format("as {}, {}", type_name(), text.effect),
               "Give it a type on the target that holds it exactly, or choose another `key`.");
      return;
    }
    const bool refuses = loss == Loss::range || loss == Loss::length;
    if (refuses && rule_.if_unfit != IfUnfit::refuse) return;  // That choice has its own warning.
    const bool nulled = loss == Loss::unreadable && rule_.if_unfit == IfUnfit::null;
    warn(text.code, nulled ? "values lose their spelling" : text.effect,
         refuses && !column_.is_key
             ? "Use a wider type on the target, or choose a loss with `if_unfit`."
             : "If that matters, use a type on the target that holds the values exactly.");
  }

  // A constant or a mask gives values of one form, so converting one sample settles it for every
  // row.
  void check_fixed_value(std::string_view what, std::string_view value,
                         const Conversion& conversion) {
    ConversionBuffers buffers;
    const Converted converted = convert(value, conversion, rule_.if_unfit, buffers);
    if (!converted.usable()) {
      fail(fmt::format("bad_{}", what),
           fmt::format("has a value that {} {}", explain(converted.fit), type_name()),
           fmt::format("Change the {}, or the column's type on the target.", what));
      return;
    }
    for (const Loss loss : conversion.losses) {
      const bool rounded = loss == Loss::rounding || loss == Loss::float_precision;
      if (rounded ? converted.value != value : loss == Loss::time_precision) {
        check_loss(loss, conversion);
      }
    }
  }

  void check_if_unfit() {
    if (rule_.if_unfit == IfUnfit::refuse) return;
    if (column_.is_key) {
      fail_key("`if_unfit` changes values", "Remove `if_unfit` from it.");
      return;
    }
    const Kind kind = column_.target.type.holds.kind;
    const auto choice = [&](std::string_view name, bool applies, std::string_view needs,
                            std::string_view effect) {
      if (applies) {
        warn(fmt::format("if_unfit_{}", name), effect, "Remove `if_unfit` to refuse such rows.");
      } else {
        fail("bad_if_unfit",
             fmt::format("becomes {}, but `if_unfit: {}` needs {}", type_name(), name, needs),
             "Choose another `if_unfit`, or remove it.");
      }
    };
    if (rule_.if_unfit == IfUnfit::null) {
      choice("null", column_.target.nullable, "a column that allows NULL",
             "a value that does not fit becomes NULL");
    } else if (rule_.if_unfit == IfUnfit::clamp) {
      choice("clamp", is_number(kind), "a number",
             "a number out of range becomes the nearest that fits");
    } else {
      choice("cut", kind == Kind::text || kind == Kind::bytes, "text or bytes",
             "a value that is too long is cut");
    }
  }

  void check_nulls() {
    if (column_.source == nullptr || !column_.source->nullable) return;
    if (column_.is_key) {
      warn("nullable_key", "it is part of the key, so a row with NULL in it is refused",
           "Make it NOT NULL on the source, or choose another `key`.");
    } else if (!column_.target.nullable) {
      warn("not_null", "the target column is NOT NULL, so a row with NULL in it is refused",
           "Allow NULL on the target, or forbid it on the source.");
    }
  }

  const ColumnCase& column_;
  const ColumnRule& rule_;
  std::vector<Check> checks_;
};

}  // namespace

std::vector<Check> check_column(const ColumnCase& column,
                                const std::optional<Conversion>& conversion) {
  return ColumnChecker(column).check(conversion);
}

}  // namespace rowtide
