#include "clients/mysql/target/ddl.h"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "clients/mysql/field.h"
#include "sdk/sql/statements.h"
#include "sdk/sql/text.h"

namespace rowtide::mysql {
namespace {

// InnoDB's limits, the last two with room to spare for the server's own bookkeeping.
constexpr int index_bytes = 3072;
constexpr int row_bytes = 64'000;
constexpr int page_row_bytes = 7'800;
constexpr int longest_in_page = 255;  // A longer column can leave the page, for a pointer.
constexpr int pointer_bytes = 41;

constexpr int bytes_per_character = 4;

bool is_string(const ColumnType& type) {
  return type.is_large || (type.holds.length && !type.is_fixed);
}

// The most bytes that a value takes in a row. Of a large type, only its pointer counts.
int width_of(const ColumnType& type) {
  if (type.is_large) return pointer_bytes;
  if (!type.holds.length) return type.form == ColumnType::Form::decimal ? 30 : 8;
  return *type.holds.length * (type.form == ColumnType::Form::bytes ? 1 : bytes_per_character);
}

// Strings share what the other parts leave of an index, and the short ones are served first.
void fit_key(const TableMapping& mapping, const Traits& traits,
             std::vector<CatalogColumn>& columns) {
  struct Part {
    CatalogColumn* column;
    bool is_binary;
    int wanted;
  };
  std::vector<Part> strings;
  int room = index_bytes;
  for (const std::size_t index : mapping.key) {
    CatalogColumn& column = columns[index];
    const Type& values = *mapping.columns[index].value_type;
    const bool is_bytes = column.type.form == ColumnType::Form::bytes;
    const bool must_be_exact = !is_bytes && (values.kind != Kind::uuid || values.array);
    if (must_be_exact && !traits.exact_collation.empty()) column.collation = traits.exact_collation;
    if (!is_string(column.type)) {
      room -= width_of(column.type);
      continue;
    }
    // A binary key column gets all the room that it can, because a server with no exact collation
    // cannot widen a key later.
    const bool becomes_binary = must_be_exact && traits.exact_collation.empty();
    strings.push_back(
        {&column, is_bytes || becomes_binary,
         column.type.is_large || becomes_binary ? index_bytes : width_of(column.type)});
  }
  std::ranges::stable_sort(strings, {}, &Part::wanted);
  int left = static_cast<int>(strings.size());
  for (const auto& [column, is_binary, wanted] : strings) {
    const int share = std::clamp(room / left--, 0, wanted);
    column->type = parse_type(is_binary ? fmt::format("varbinary({})", share)
                                        : fmt::format("varchar({})", share / bytes_per_character));
    room -= width_of(column->type);
  }
}

// Makes the widest VARCHARs LONGTEXT, until the sum of `cost` is within `limit`.
void make_room(const TableMapping& mapping, std::vector<CatalogColumn>& columns, int limit,
               int (*cost)(const ColumnType&)) {
  std::vector<ColumnType*> movable;
  int total = 0;
  for (std::size_t index = 0; index < columns.size(); ++index) {
    ColumnType& type = columns[index].type;
    total += cost(type);
    if (type.name.starts_with("varchar") && cost(type) > pointer_bytes &&
        !mapping.columns[index].value_type->array && std::ranges::count(mapping.key, index) == 0) {
      movable.push_back(&type);
    }
  }
  std::ranges::stable_sort(movable, std::greater(), [&](auto* type) { return cost(*type); });
  for (ColumnType* type : movable) {
    if (total <= limit) return;
    total -= cost(*type) - pointer_bytes;
    *type = parse_type("longtext");
  }
}

constexpr std::string_view successor_prefix = "rowtide_new_";

// MODIFY COLUMN drops any attribute that it does not repeat.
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

// Works out the statements for one Alteration.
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

  // Fills by UPDATE, because not every type can have a default. If this is cut short, the engine
  // copies the column again.
  void fill(const std::string& value) {
    const Field field(*mapping_.columns[place()].value_type, wanted(), traits_);
    std::string scratch;
    const Encoded encoded = field.encode(value, scratch);
    std::string update =
        fmt::format("UPDATE {} SET {} = ", quote_table(mapping_.table), quote(name_));
    append_literal(update, field.spelling(), encoded.value);
    statements_.push_back(std::move(update));
  }

  // A key's columns have types and collations of their own.
  void rekey() {
    if (!traits_.gains_unique_keys || (table_ && !is_keyed_by(*table_, alteration_.old_key)))
      return;
    std::vector<CatalogColumn> columns = columns_for(mapping_, traits_);
    std::vector<std::string> clauses;
    if (!alteration_.old_key.empty()) clauses.emplace_back("DROP PRIMARY KEY");
    for (const std::size_t key : mapping_.key) {
      if (std::ranges::count(alteration_.old_key, columns[key].name) > 0) continue;
      columns[key].nullable = false;
      clauses.push_back("MODIFY COLUMN " + whole_definition(columns[key]));
    }
    if (!mapping_.key.empty())
      clauses.push_back(fmt::format("ADD PRIMARY KEY ({})", sql::quoted_key(quoting(), mapping_)));
    alter(sql::list(clauses));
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

  // Retypes by way of a new column. It resumes wherever an earlier try was cut short.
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

CatalogColumn plain_column(std::string name, ColumnType type) {
  return {.name = std::move(name),
          .type = std::move(type),
          .character_set = "utf8mb4",
          .collation = "utf8mb4_bin"};
}

std::vector<CatalogColumn> columns_for(const TableMapping& mapping, const Traits& traits) {
  std::vector<CatalogColumn> columns;
  for (const MappedColumn& mapped : mapping.columns) {
    columns.push_back(plain_column(mapped.name, parse_type(mapped.type.name)));
    columns.back().nullable = mapped.nullable;
  }
  fit_key(mapping, traits, columns);
  make_room(mapping, columns, row_bytes, width_of);
  make_room(mapping, columns, page_row_bytes, [](const ColumnType& type) {
    return width_of(type) > longest_in_page ? pointer_bytes : width_of(type) + 1;
  });
  return columns;
}

std::string type_clause(const CatalogColumn& column) {
  const bool is_text = column.type.has_collation() && column.type.holds.kind == Kind::text;
  if (!is_text || column.collation.empty()) return column.type.name;
  return fmt::format("{} CHARACTER SET {} COLLATE {}", column.type.name, column.character_set,
                     column.collation);
}

std::string create_statement(TableMapping mapping, const std::vector<CatalogColumn>& columns,
                             const Dialect& dialect, std::string_view comment) {
  mapping.columns.clear();
  for (const CatalogColumn& column : columns) {
    mapping.columns.push_back(
        {.name = column.name, .type = {type_clause(column)}, .nullable = column.nullable});
  }
  sql::TableOptions options = dialect.table_options(mapping);
  options.kind += " IF NOT EXISTS";
  if (!comment.empty()) {
    options.suffix.append(options.suffix.empty() ? "" : " ").append("COMMENT=" + literal(comment));
  }
  return sql::create_table(quoting(), mapping, options);
}

std::string create_database(const std::string& name) {
  return "CREATE DATABASE IF NOT EXISTS " + quote(name);
}

std::vector<std::string> alter_statements(const TableMapping& mapping, const Alteration& alteration,
                                          const std::optional<CatalogTable>& table,
                                          const Traits& traits) {
  return AlterScript(mapping, alteration, table, traits).write();
}

bool is_keyed_by(const CatalogTable& table, std::span<const std::string> columns) {
  const auto primary = std::ranges::find(table.indexes, "PRIMARY", &Index::name);
  if (primary == table.indexes.end()) return columns.empty();
  return std::ranges::is_permutation(primary->columns, columns);
}

std::optional<std::string> replaced_by(const std::string& column) {
  if (!column.starts_with(successor_prefix)) return std::nullopt;
  return column.substr(successor_prefix.size());
}

}  // namespace rowtide::mysql
