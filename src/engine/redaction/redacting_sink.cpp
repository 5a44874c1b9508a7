#include "engine/redaction/redacting_sink.h"

#include <algorithm>
#include <utility>

#include "model/type_mismatch.h"

namespace rowtide {

ChangeRedactor::ChangeRedactor(RedactionPlan plan, const Source& source)
    : plan_(std::move(plan)),
      source_(source),
      before_{std::vector<Cell>(plan_.steps.size()), std::vector<std::string>(plan_.steps.size())},
      after_(before_),
      fields_(plan_.fields.size()) {}

Change ChangeRedactor::redact(Change change) {
  const bool is_document = !plan_.fields.empty();
  for (const auto& [row, storage] :
       {std::pair(&change.before, &before_), std::pair(&change.after, &after_)}) {
    if (row->empty()) continue;
    *row = is_document ? redact_document(*row, *storage) : redact_row(*row, *storage);
  }
  // It may list the fields that an update set. Only events show it, and they take whole documents.
  if (is_document) change.place = {};
  return change;
}

Row ChangeRedactor::redact_row(Row row, Storage& storage) const {
  for (std::size_t place = 0; place < plan_.steps.size(); ++place) {
    const auto& [from, concealment] = plan_.steps[place];
    const Redaction redaction = (*plan_.layout)[place].redaction;
    Cell& cell = storage.cells[place];
    cell = redaction == Redaction::left_out ? Cell::unchanged() : row[from];
    if (redaction == Redaction::masked && cell.has_value()) {
      // A stray stays one, so that its row is refused as it is in a copy.
      const bool was_mismatch = is_type_mismatch(cell);
      cell =
          Cell(concealment.apply(cell.value().substr(was_mismatch ? 1 : 0), storage.values[place]));
      if (was_mismatch)
        cell = Cell(storage.values[place] = type_mismatch_mark + std::string(cell.value()));
    }
  }
  return storage.cells;
}

// A field's cell is NULL if the document lacks it, and `unchanged` if only the source can tell.
Row ChangeRedactor::redact_document(Row row, Storage& storage) {
  std::ranges::fill(storage.cells, Cell::unchanged());
  storage.cells[0] = row[0];
  if (!row[1].has_value()) return storage.cells;
  std::ranges::fill(fields_, std::nullopt);
  std::optional<std::string> rest = source_.cut_fields(row[1].value(), plan_.fields, fields_);
  if (!rest) return storage.cells;
  storage.cells[1] = Cell(storage.values[1] = std::move(*rest));
  for (std::size_t place = 2; place < plan_.steps.size(); ++place) {
    const auto& [from, concealment] = plan_.steps[place];
    const std::optional<std::string>& value = fields_[from];
    if (!value) {
      storage.cells[place] = Cell::null();
    } else if (concealment.apply && !is_type_mismatch(Cell(*value))) {
      storage.cells[place] = Cell(concealment.apply(*value, storage.values[place]));
    }
  }
  return storage.cells;
}

RedactingSink::RedactingSink(Redactor& redactor, const Source& source,
                             std::span<const TableName> tables, ChangeBuffer& buffer,
                             std::stop_token stop)
    : redactor_(redactor),
      source_(source),
      names_(tables),
      buffer_(buffer),
      stop_(std::move(stop)),
      tables_(tables.size()) {}

void RedactingSink::change(std::size_t table, const std::shared_ptr<const Layout>& layout,
                           const Change& change) {
  if (ChangeRedactor* redactor = redactor_for(table, layout)) {
    buffer_.change(table, redactor->layout(), redactor->redact(change));
  } else {
    buffer_.change(table, layout, change);
  }
}

ChangeRedactor* RedactingSink::redactor_for(std::size_t table,
                                            const std::shared_ptr<const Layout>& layout) {
  auto& [generation, layouts] = tables_[table];
  const std::uint64_t now = redactor_.generation();
  if (std::exchange(generation, now) != now) layouts.clear();
  for (const Planned& planned : layouts) {
    if (planned.logged == layout) return planned.redactor.get();
  }
  std::erase_if(layouts, [](const Planned& planned) { return planned.logged.use_count() == 1; });
  std::optional<RedactionPlan> plan = redactor_.plan(names_[table], *layout, stop_);
  Planned& planned = layouts.emplace_back(layout);
  if (plan) planned.redactor = std::make_unique<ChangeRedactor>(std::move(*plan), source_);
  return planned.redactor.get();
}

}  // namespace rowtide
