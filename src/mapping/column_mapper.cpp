#include "mapping/column_mapper.h"

#include <utility>

#include "mapping/mask.h"

namespace rowtide {

Type ruled_type(const ColumnRule& rule, const Type& source) {
  if (rule.constant) return masked_type({.text = *rule.constant});
  return rule.mask ? masked_type(*rule.mask) : source;
}

ColumnMapper::ColumnMapper(ColumnRule rule, Conversion conversion, bool is_key, bool nullable)
    : rule_(std::move(rule)),
      conversion_(std::move(conversion)),
      // As integers, the keys '7' and '007' would be one. So only the first is taken.
      must_keep_spelling_(is_key && !rule_.constant && conversion_.from.kind == Kind::text &&
                          conversion_.loses(Loss::unreadable)),
      nullable_(nullable && !is_key) {}

ColumnMapper::Result ColumnMapper::map(Cell cell, Buffers& buffers, Arena& arena) const {
  if (cell.is_unchanged()) return {.cell = cell};
  if (cell.is_null())
    return {.refusal = nullable_ ? "" : "is NULL, which is not allowed in this column of"};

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
  // A cell that has had the target's own mask must still say so when it gets there.
  return {.cell = rule_.mask ? Cell(kept) : cell.at(kept),
          .adjusted = converted.fit == Fit::adjusted};
}

}  // namespace rowtide
