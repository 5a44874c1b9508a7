#pragma once

#include <gmock/gmock.h>

#include <stdexcept>

#include "mapping/row_mapper.h"

namespace rowtide {

// As to_string(Type) writes it, and char(3) for padded text.
inline Type type_of(std::string name) {
  Type type{.array = name.ends_with("[]")};
  if (type.array) name.resize(name.size() - 2);
  const std::size_t open = name.find('(');
  type.padded = name.starts_with("char");
  type.kind = type.padded ? Kind::text : kind_named(name.substr(0, open)).value();
  if (open == std::string::npos) return type;
  const int limit = std::stoi(name.substr(open + 1));
  if (type.kind == Kind::decimal) {
    type.precision = limit;
    if (name.contains(',')) type.scale = std::stoi(name.substr(name.find(',') + 1));
  } else {
    (type.kind == Kind::text || type.kind == Kind::bytes ? type.length : type.scale) = limit;
  }
  return type;
}

// Has Rowtide's logical types as its own, but proposes milliseconds for a timestamp.
class FakeTarget : public Target, public TargetCatalog, public TableTarget, public SchemaEditor {
 public:
  TargetCatalog& catalog() override { return *this; }
  TableTarget* tables() override { return this; }
  SchemaEditor& schema() override { return *this; }

  TableName place(const TableName& source, const TableName& to) const override {
    return to.name.empty() ? source : to;
  }
  TargetType propose_type(const Type& source, Stop /*stop*/) override {
    const Type holds = source.kind == Kind::timestamp ? type_of("timestamp(3)") : source;
    return {to_string(holds), holds};
  }
  TargetType resolve_type(const std::string& name, const Type& /*source*/, Stop /*stop*/) override {
    if (name == "unknown") throw Error({.code = "fake.bad_type"});
    if (name == "unreachable") throw Error({.code = "fake.down", .retry = Retry::with_backoff});
    if (name == "quirky") return {name, {}, Problem{.code = "fake.quirk"}};
    return {name, type_of(name)};
  }
  std::string render(const TableMapping& /*mapping*/, const Alteration& step) const override {
    return "ADD " + step.column + ' ' + step.type.name;
  }

  TargetTraits traits() const override { unused(); }
  std::vector<Check> check_connection(Stop) override { unused(); }
  std::map<TableName, TargetTable> describe(std::span<const TableName>, Stop) override { unused(); }
  TargetPlan plan(const TableMapping&, Stop) override { unused(); }
  void create(const TableMapping&, Stop) override { unused(); }
  void alter(const TableMapping&, const Alteration&, Stop) override { unused(); }
  void fence(const TableMapping&, Stop) override { unused(); }
  std::unique_ptr<TableSession> open_session(const SessionOptions&) override { unused(); }
  std::unique_ptr<Reader> open_reader(const TableMapping&, Stop) override { unused(); }

 private:
  [[noreturn]] static void unused() { throw std::logic_error("mapping has no use for this"); }
};

inline Column column_of(std::string name, const std::string& type, bool nullable = true) {
  return {.name = std::move(name), .type = type_of(type), .nullable = nullable};
}

// A table whose first column is its primary key.
inline TableSchema table_of(std::vector<Column> columns) {
  columns.front().nullable = false;
  const std::vector<std::string> key{columns.front().name};
  return {.name = {"public", "t"}, .columns = std::move(columns), .key = key, .unique_keys = {key}};
}

inline Mapping mapping_of(const TableSchema& source, const MappingRules& rules,
                          const std::optional<TargetTable>& existing = {}, bool shared = false) {
  FakeTarget target;
  return build_mapping({"owner", source, rules, existing, shared}, target, {});
}

// As "rounding !lossy_key", where ! marks a failure.
inline std::string codes_of(const Mapping& mapping) {
  std::string codes;
  for (const Check& check : mapping.checks) {
    if (!codes.empty()) codes += ' ';
    if (check.outcome == Check::Outcome::failed) codes += '!';
    codes += check.problem.code.substr(check.problem.code.find('.') + 1);
  }
  return codes;
}

// "NULL" stands for NULL in both directions.
using Texts = std::vector<std::vector<std::string>>;

inline Rows rows_of(const Texts& texts) {
  Rows rows(texts.front().size());
  for (const auto& row : texts) {
    for (const std::string& text : row) rows.push_copy(text == "NULL" ? Cell::null() : Cell(text));
  }
  return rows;
}

inline Texts texts_of(const Rows& rows) {
  Texts texts;
  for (const Row row : rows) {
    texts.emplace_back();
    for (const Cell cell : row) texts.back().emplace_back(cell.is_null() ? "NULL" : cell.value());
  }
  return texts;
}

}  // namespace rowtide
