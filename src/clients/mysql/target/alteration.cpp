#include "clients/mysql/target/alteration.h"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "clients/mysql/field.h"
#include "clients/mysql/target/ddl.h"
#include "sdk/sql/text.h"

namespace rowtide::mysql {
namespace {

constexpr std::string_view successor_prefix = "rowtide_new_";

// MODIFY forgets whatever it is not told again.
std::string whole_definition(const CatalogColumn& column) {
  std::string text = fmt::format("{} {} {}NULL", quote(column.name), type_clause(column),
                                 column.nullable ? "" : "NOT ");
  if (column.default_value) text += " DEFAULT " + *column.default_value;
  const std::string extra =
      absl::StrReplaceAll(column.extra, {{"default_generated", ""}, {",", ""}});
  if (!extra.empty()) text += ' ' + extra;
  if (!column.comment.empty()) text += " COMMENT " + literal(column.comment);
  return text;
}

class AlterScript {
 public:
  AlterScript(const TableMapping& mapping, const Alteration& alteration,
              const std::optional<CatalogTable>& table, const Traits& traits)
      : mapping_(mapping),
        alteration_(alteration),
        name_(alteration.column),
        successor_(std::string(successor_prefix) + name_),
        table_(table),
        traits_(traits) {}

  std::vector<std::string> write() && {
    switch (alteration_.action) {
      case Alteration::Action::add:
        if (table_ && has(name_)) break;
        add(name_, "");
        if (alteration_.fill) fill(*alteration_.fill);
        break;
      case Alteration::Action::rekey:
        rekey();
        break;
      case Alteration::Action::rename:
        if (has(name_)) rename(name_, alteration_.new_name);
        break;
      case Alteration::Action::retype:
        retype();
        break;
      case Alteration::Action::allow_null:
        allow_null();
        break;
      case Alteration::Action::drop:
        if (find(successor_) != nullptr) drop(successor_);
        if (has(name_)) drop(name_);
        break;
    }
    return std::move(statements_);
  }

 private:
  const CatalogColumn* find(const std::string& name) const {
    return table_ ? table_->column(name) : nullptr;
  }
  bool has(const std::string& name) const { return !table_ || find(name) != nullptr; }

  std::size_t place() const {
    const auto found = std::ranges::find(mapping_.columns, name_, &MappedColumn::name);
    return static_cast<std::size_t>(found - mapping_.columns.begin());
  }
  bool is_in_key() const { return std::ranges::count(mapping_.key, place()) > 0; }

  CatalogColumn wanted() const {
    if (is_in_key()) return columns_for(mapping_, traits_)[place()];
    if (place() == mapping_.columns.size()) {
      return plain_column(name_, parse_type(alteration_.type.name));
    }
    const MappedColumn& mapped = mapping_.columns[place()];
    CatalogColumn column = plain_column(name_, parse_type(mapped.type.name));
    column.nullable = mapped.nullable;
    return column;
  }

  void alter(const std::string& clause) {
    statements_.push_back(fmt::format("ALTER TABLE {} {}", quote_table(mapping_.table), clause));
  }
  void add(const std::string& name, const std::string& position) {
    const CatalogColumn column = plain_column(name, parse_type(alteration_.type.name));
    alter(fmt::format("ADD COLUMN {} {}{}", quote(name), type_clause(column), position));
  }
  void rename(const std::string& from, const std::string& to) {
    alter(fmt::format(fmt::runtime(traits_.rename_clause), quote(from), quote(to)));
  }
  void drop(const std::string& name) { alter("DROP COLUMN " + quote(name)); }
  void modify(const CatalogColumn& column) { alter("MODIFY COLUMN " + whole_definition(column)); }

  // Not every type can have a default. If this is cut short, the column is refilled.
  void fill(const std::string& value) {
    const Field field(mapping_.columns[place()].value_type, wanted(), traits_);
    std::string scratch;
    const Encoded encoded = field.encode(value, scratch);
    std::string update =
        fmt::format("UPDATE {} SET {} = ", quote_table(mapping_.table), quote(name_));
    append_literal(update, field.spelling(), encoded.value);
    statements_.push_back(std::move(update));
  }

  // A key's columns have types and collations of their own.
  void rekey() {
    if (!traits_.gains_unique_keys || (table_ && !has_primary_key(*table_, alteration_.old_key)))
      return;
    std::vector<CatalogColumn> columns = columns_for(mapping_, traits_);
    std::vector<std::string> clauses{"DROP PRIMARY KEY"};
    for (const std::size_t key : mapping_.key) {
      if (std::ranges::count(alteration_.old_key, columns[key].name) > 0) continue;
      columns[key].nullable = false;
      clauses.push_back("MODIFY COLUMN " + whole_definition(columns[key]));
    }
    const auto name = [&](std::size_t key) { return quote(columns[key].name); };
    alter(
        fmt::format("{}, ADD PRIMARY KEY ({})", sql::list(clauses), sql::list(mapping_.key, name)));
  }

  void allow_null() {
    const CatalogColumn* present = find(name_);
    if (!has(name_) || (present != nullptr && present->nullable)) return;
    CatalogColumn column = present != nullptr ? *present : wanted();
    column.nullable = true;
    modify(column);
  }

  void retype() {
    const CatalogColumn* present = find(name_);
    CatalogColumn column = wanted();
    if (present != nullptr && present->type.name == column.type.name) return;
    // Dropping a column would take its indexes along.
    if (!traits_.retypes_in_place && !is_in_key() && !(table_ && table_->is_indexed(name_))) {
      return replace();
    }
    if (present != nullptr) {
      CatalogColumn kept = *present;
      if (kept.collation.empty() || is_in_key()) {
        kept.character_set = column.character_set;
        kept.collation = column.collation;
      }
      kept.type = column.type;
      column = std::move(kept);
    }
    modify(column);
  }

  // Goes on from wherever an earlier try was cut short.
  void replace() {
    if (has(name_)) {
      if (find(successor_) != nullptr) drop(successor_);
      add(successor_, " AFTER " + quote(name_));
      statements_.push_back(fmt::format("UPDATE {} SET {} = {}", quote_table(mapping_.table),
                                        quote(successor_), quote(name_)));
      drop(name_);
    }
    rename(successor_, name_);
  }

  const TableMapping& mapping_;
  const Alteration& alteration_;
  const std::string& name_;
  std::string successor_;
  const std::optional<CatalogTable>& table_;
  const Traits& traits_;
  std::vector<std::string> statements_;
};

}  // namespace

std::vector<std::string> alter_statements(const TableMapping& mapping, const Alteration& alteration,
                                          const std::optional<CatalogTable>& table,
                                          const Traits& traits) {
  return AlterScript(mapping, alteration, table, traits).write();
}

bool has_primary_key(const CatalogTable& table, std::span<const std::string> columns) {
  return std::ranges::any_of(table.indexes, [&](const Index& index) {
    return index.name == "PRIMARY" && std::ranges::is_permutation(index.columns, columns);
  });
}

std::optional<std::string> replaced_by(const std::string& column) {
  if (!column.starts_with(successor_prefix)) return std::nullopt;
  return column.substr(successor_prefix.size());
}

}  // namespace rowtide::mysql
