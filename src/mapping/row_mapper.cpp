#include "mapping/row_mapper.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "mapping/convert.h"
#include "mapping/filter.h"
#include "mapping/mask.h"
#include "model/rows.h"
#include "model/type_mismatch.h"
#include "sdk/table_mapping.h"

namespace rowtide {
namespace {

constexpr std::string_view is_forbidden_null = "is NULL, which is not allowed in this column of";

// Takes one column's cells from the source's form to the target's.
class ColumnMapper {
 public:
  struct Buffers {
    std::string masked;
    ConversionBuffers conversion;
  };

  struct Result {
    Cell cell;
    bool adjusted = false;  // By `if_unfit`.
    // Set if the row is refused: what goes between "The value" and the column's type.
    std::string_view refusal;
  };

  ColumnMapper(ColumnRule rule, Conversion conversion, bool is_key, bool nullable);

  // If this is false, map() returns every cell that is not NULL as it is.
  bool needs_work() const { return rule_.mask || conversion_.needs_work(); }

  // A result that does not point into `cell` is copied to `arena`.
  Result map(Cell cell, Buffers& buffers, Arena& arena) const;

 private:
  ColumnRule rule_;
  Conversion conversion_;
  bool must_keep_spelling_;
  bool nullable_;
};

ColumnMapper::ColumnMapper(ColumnRule rule, Conversion conversion, bool is_key, bool nullable)
    : rule_(std::move(rule)),
      conversion_(std::move(conversion)),
      // As integers, the keys '7' and '007' would be equal. So only the canonical spelling is
      // accepted.
      must_keep_spelling_(is_key && !rule_.constant && conversion_.from.kind == Kind::text &&
                          conversion_.loses(Loss::unreadable)),
      nullable_(nullable && !is_key) {}

ColumnMapper::Result ColumnMapper::map(Cell cell, Buffers& buffers, Arena& arena) const {
  if (cell.is_unchanged()) return {.cell = cell};
  if (cell.is_null()) return {.refusal = nullable_ ? "" : is_forbidden_null};

  const std::string_view value = rule_.mask && !cell.is_masked()
                                     ? apply_mask(*rule_.mask, cell.value(), buffers.masked)
                                     : cell.value();
  const Converted converted = convert(value, conversion_, rule_.if_unfit, buffers.conversion);
  if (!converted.usable()) {
    if (rule_.if_unfit == IfUnfit::null) return {.cell = Cell::null(), .adjusted = true};
    return {.refusal = explain(converted.fit)};
  }
  if (must_keep_spelling_ && converted.value != value) {
    return {.refusal = "is part of the key, and would be spelled another way as"};
  }
  const bool borrowed = converted.value.data() == cell.value().data();
  const std::string_view kept = borrowed ? converted.value : arena.keep(converted.value);
  // Keeps the flag of a cell that capture has already masked, which the target needs to see.
  return {.cell = rule_.mask ? Cell(kept) : cell.at(kept),
          .adjusted = converted.fit == Fit::adjusted};
}

// Turns rows of one shape into some of the target's columns: all of them, or those of the key.
class Projection {
 public:
  // `inputs` lists which of the selection's columns a row holds, and `outputs` which of the
  // target's it is to hold.
  Projection(const Mapping& mapping, const std::vector<std::size_t>& inputs,
             const std::vector<std::size_t>& outputs)
      : target_width_(mapping.target.columns.size()), blank_(outputs.size()) {
    for (std::size_t place = 0; place < outputs.size(); ++place) {
      add_column(mapping, inputs, outputs[place], place);
    }
    add_mismatch_checks(mapping, inputs);
    passes_through_ = steps_.empty() && mismatch_checks_.empty() &&
                      copies_.size() == outputs.size() && inputs.size() == outputs.size() &&
                      std::ranges::all_of(copies_, [](Copy copy) { return copy.from == copy.to; });
  }

  bool passes_through() const { return passes_through_; }

  bool tests_mismatch(Row row) const {
    return std::ranges::any_of(mismatch_checks_, [&](const MismatchCheck& check) {
      return check.is_tested && is_type_mismatch(row[check.from]);
    });
  }

  MappedRows map(const Rows& rows, const Condition* filter) const {
    if (passes_through_ && filter == nullptr && !has_forbidden_null(rows)) {
      return {.rows = rows.slice(0, rows.size())};
    }
    Batch batch{.result = {.rows = Rows(blank_.size())}, .cells = blank_};
    batch.result.rows.reserve(rows.size());
    // Copies the constants, since the result may outlive this mapper.
    for (Cell& cell : batch.cells) {
      if (cell.has_value()) cell = Cell(batch.result.rows.arena().keep(cell.value()));
    }
    for (const Row row : rows) {
      if (filter == nullptr || tests_mismatch(row) || filter->holds_for(row)) {
        map_row(row, batch);
      } else {
        batch.result.filtered.push_back(batch.row);
      }
      ++batch.row;
    }
    return std::move(batch.result);
  }

 private:
  struct Copy {
    std::size_t from;
    std::size_t to;
  };

  // A target column, as a refusal tells of it.
  struct Destination {
    std::string name;
    std::string type_name;
    bool is_key;
  };

  struct Step {
    Copy place;
    std::size_t target_column;
    ColumnMapper mapper;
    Destination destination;
  };

  struct NullCheck {
    std::size_t from;
    Destination destination;
  };

  // For a column whose cells may be type mismatches.
  struct MismatchCheck {
    std::size_t from;
    bool is_tested;  // The filter reads the column, and cannot judge a type mismatch.
    std::optional<std::size_t> nulled_column;  // The target's, under `if_unfit: null`.
    Problem refusal;
  };

  struct Batch {
    MappedRows result;
    std::vector<Cell> cells;  // Of the row in hand.
    std::vector<Cell> without_mismatches;
    std::size_t row = 0;
    std::vector<std::size_t> adjusted;  // Counted only if the row is not then refused.
    ColumnMapper::Buffers buffers;
  };

  void add_column(const Mapping& mapping, const std::vector<std::size_t>& inputs, std::size_t index,
                  std::size_t place) {
    const MappedColumn& column = mapping.target.columns[index];
    const std::optional<std::size_t> input = mapping.origins[index].input;
    const ColumnRule& rule = *mapping.origins[index].rule;
    if (!input && !rule.constant) return;  // It is NULL in every row.
    const bool is_key = std::ranges::count(mapping.target.key, index) > 0;
    const Type source = input ? mapping.selection.columns[*input].type : Type{};
    std::optional<Conversion> conversion =
        plan_conversion(ruled_type(rule, source), column.type.holds);
    if (!conversion) throw std::logic_error("mapping rows with a mapping that failed its checks");
    ColumnMapper mapper(rule, std::move(*conversion), is_key, column.nullable);

    if (!input) {
      ColumnMapper::Buffers buffers;
      const std::string_view typed = constants_.keep(rule.constant.value_or(""));
      blank_[place] = mapper.map(Cell(typed), buffers, constants_).cell;
      return;
    }
    const Copy copy{static_cast<std::size_t>(std::ranges::find(inputs, *input) - inputs.begin()),
                    place};
    const Destination destination{column.name, column.type.name, is_key};
    if (mapper.needs_work()) {
      steps_.push_back({copy, index, std::move(mapper), destination});
      return;
    }
    copies_.push_back(copy);
    if (is_key || (!column.nullable && mapping.selection.columns[*input].nullable)) {
      null_checks_.push_back({copy.from, destination});
    }
  }

  void add_mismatch_checks(const Mapping& mapping, const std::vector<std::size_t>& inputs) {
    const Selection& selection = mapping.selection;
    std::vector<bool> tested(selection.columns.size());
    parse_filter(mapping.where, selection.table, selection.columns).mark_columns(tested);
    for (std::size_t from = 0; from < inputs.size(); ++from) {
      const Column& column = selection.columns[inputs[from]];
      if (!column.inferred && column.encoding.empty()) continue;
      MismatchCheck& check = mismatch_checks_.emplace_back(from, tested[inputs[from]], std::nullopt,
                                                           mismatch_in(column));
      const auto origin = std::ranges::find(mapping.origins, inputs[from], &Mapping::Origin::input);
      if (origin != mapping.origins.end() && origin->rule->if_unfit == IfUnfit::null &&
          !check.is_tested) {
        check.nulled_column = static_cast<std::size_t>(origin - mapping.origins.begin());
      }
    }
  }

  static Problem mismatch_in(const Column& column) {
    if (!column.inferred) {
      return {.code = "row.refused",
              .summary = fmt::format("Column `{}` has bytes with no UTF-8 form.", column.name),
              .cause = fmt::format("They are no character in the source's encoding, {}.",
                                   column.encoding),
              .fix = "Correct the value on the source, or choose a loss with `if_unfit: null`.",
              .retry = Retry::without_row,
              .column = column.name};
    }
    return {.code = "row.refused",
            .summary = fmt::format("Its field `{}` has a value of another type.", column.name),
            .cause = fmt::format("The column's type was found to be {}.", to_string(column.type)),
            .fix =
                "Change the document, or list the field in the source's `json_fields`, or "
                "choose a loss with `if_unfit: null`.",
            .retry = Retry::without_row,
            .column = column.name};
  }

  // Returns false if it refused the row.
  bool clear_mismatches(Row& row, Batch& batch) const {
    for (const MismatchCheck& check : mismatch_checks_) {
      if (!is_type_mismatch(row[check.from])) continue;
      if (!check.nulled_column) {
        batch.result.refused.push_back({batch.row, check.refusal});
        return false;
      }
      if (batch.adjusted.empty()) batch.without_mismatches.assign(row.begin(), row.end());
      batch.without_mismatches[check.from] = Cell::null();
      batch.adjusted.push_back(*check.nulled_column);
      row = batch.without_mismatches;
    }
    return true;
  }

  static Problem refusal_in(const Destination& column, std::string_view reason) {
    return {.code = "row.refused",
            .summary = fmt::format("Column `{}` cannot hold the row's value.", column.name),
            .cause = fmt::format("The value {} {}.", reason, column.type_name),
            .fix = column.is_key
                       ? "Change the row on the source, or the column on the target."
                       : "Change the row on the source or the column on the target, or choose "
                         "a loss with `if_unfit`.",
            .retry = Retry::without_row,
            .column = column.name};
  }

  bool has_forbidden_null(const Rows& rows) const {
    for (const NullCheck& check : null_checks_) {
      for (const Row row : rows) {
        if (row[check.from].is_null()) return true;
      }
    }
    return false;
  }

  // Returns false if it refused the row.
  static bool run(const Step& step, Row row, Batch& batch) {
    const ColumnMapper::Result mapped =
        step.mapper.map(row[step.place.from], batch.buffers, batch.result.rows.arena());
    if (!mapped.refusal.empty()) {
      batch.result.refused.push_back({batch.row, refusal_in(step.destination, mapped.refusal)});
      return false;
    }
    batch.cells[step.place.to] = mapped.cell;
    if (mapped.adjusted) batch.adjusted.push_back(step.target_column);
    return true;
  }

  void map_row(Row row, Batch& batch) const {
    batch.adjusted.clear();
    if (!clear_mismatches(row, batch)) return;
    for (const NullCheck& check : null_checks_) {
      if (!row[check.from].is_null()) continue;
      batch.result.refused.push_back({batch.row, refusal_in(check.destination, is_forbidden_null)});
      return;
    }
    for (const Step& step : steps_) {
      if (!run(step, row, batch)) return;
    }
    for (const Copy copy : copies_) batch.cells[copy.to] = row[copy.from];
    batch.result.rows.append(batch.cells);
    for (const std::size_t column : batch.adjusted) {
      batch.result.adjusted.resize(target_width_);
      ++batch.result.adjusted[column];
    }
  }

  std::size_t target_width_;
  Arena constants_;
  std::vector<Cell> blank_;             // An output row that holds only the constants.
  std::vector<Copy> copies_;            // Columns that need no work.
  std::vector<NullCheck> null_checks_;  // The copied columns that must not be NULL.
  std::vector<Step> steps_;             // Columns that are masked or converted.
  std::vector<MismatchCheck> mismatch_checks_;
  bool passes_through_ = false;
};

std::vector<std::size_t> indexes_below(std::size_t count) {
  std::vector<std::size_t> indexes(count);
  std::iota(indexes.begin(), indexes.end(), 0);
  return indexes;
}

}  // namespace

struct RowMapper::Steps {
  Projection rows;
  Projection keys;
  std::optional<Condition> filter;
  std::vector<bool> tested;
  std::vector<ColumnRule> key_rules;  // In the order of the selection's key.
};

RowMapper::RowMapper(const Mapping& mapping) {
  const Selection& selection = mapping.selection;
  auto steps = std::make_unique<Steps>(Projection(mapping, indexes_below(selection.columns.size()),
                                                  indexes_below(mapping.target.columns.size())),
                                       Projection(mapping, selection.key, mapping.target.key));
  steps->tested.resize(selection.columns.size());
  if (!mapping.where.empty()) {
    steps->filter = parse_filter(mapping.where, selection.table, selection.columns);
    steps->filter->mark_columns(steps->tested);
  }
  for (const std::size_t input : selection.key) {
    const auto origin = std::ranges::find(mapping.origins, input, &Mapping::Origin::input);
    steps->key_rules.push_back(
        {.column = selection.columns[input].name, .mask = origin->rule->mask});
  }
  steps_ = std::move(steps);
}

RowMapper::~RowMapper() = default;

MappedRows RowMapper::map(const Rows& rows) const {
  return steps_->rows.map(rows, steps_->filter ? &*steps_->filter : nullptr);
}

MappedRows RowMapper::map_unfiltered(const Rows& rows) const {
  return steps_->rows.map(rows, nullptr);
}

bool RowMapper::changes_nothing() const { return steps_->rows.passes_through(); }

bool RowMapper::passes_filter(Row row) const {
  return !steps_->filter || steps_->rows.tests_mismatch(row) || steps_->filter->holds_for(row);
}

const std::vector<bool>& RowMapper::tested_columns() const { return steps_->tested; }

MappedRows RowMapper::map_keys(const Rows& keys) const { return steps_->keys.map(keys, nullptr); }

MappedRows map_value(const Mapping& mapping, std::size_t target_column, std::string_view value) {
  Rows row;
  row.push(Cell(value));
  return Projection(mapping, {mapping.origins[target_column].input.value()}, {target_column})
      .map(row, nullptr);
}

std::string RowMapper::describe_key(Row key) const {
  std::string text;
  std::string buffer;
  for (std::size_t part = 0; part < key.size(); ++part) {
    const ColumnRule& rule = steps_->key_rules[part];
    std::string_view value = key[part].value();
    if (is_type_mismatch(key[part])) value.remove_prefix(1);
    if (rule.mask) value = apply_mask(*rule.mask, value, buffer);
    text += fmt::format("{}{}={}", part == 0 ? "" : ", ", rule.column,
                        key[part].has_value() ? value : "NULL");
  }
  return text;
}

}  // namespace rowtide
