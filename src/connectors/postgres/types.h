#pragma once

#include <compare>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "clients/pg/connection.h"
#include "model/type.h"
#include "sdk/sql/dialect.h"

namespace rowtide::postgres {

inline constexpr std::string_view system_name = "postgres";

// A type as a column has it.
struct TypeRef {
  Oid oid = 0;
  int modifier = -1;  // Encodes a length or a precision.

  auto operator<=>(const TypeRef&) const = default;
};

// See Column::type_tag.
std::string to_tag(TypeRef type);
TypeRef from_tag(std::string_view tag);

// What one server says about some types and all that they are made of.
class TypeCatalog {
 public:
  // One query, however many types, or none if they are all built in and have been met before.
  TypeCatalog(Connection& connection, std::span<const TypeRef> types, Stop stop);

  bool has(TypeRef type) const { return entries_.contains(type); }
  Type describe(TypeRef type) const;
  // Versions that change when a label is renamed in any enum that the type is made of.
  std::set<std::string> label_versions(TypeRef type) const;
  // How statements cast and compare the values of a column of this type.
  sql::Column column(std::string name, TypeRef type) const;

 private:
  struct Entry {
    TableName name;
    std::string spelling;  // With its modifier: character(3)
    std::string bare;      // Without: bpchar
    char form = 'b';       // pg_type.typtype, or 'a' for an array.
    char delimiter = ',';
    std::string extension;
    std::vector<TypeRef> made_of;
    std::vector<std::string> parts;  // See UserType::parts.
    std::vector<std::string> label_versions;
  };

  class BuiltIns;

  const Entry& entry(TypeRef type) const;
  TypeRef below_domains(TypeRef type) const;
  Type values_of(TypeRef type) const;
  void collect_user_types(TypeRef type, std::vector<UserType>& found) const;

  std::map<TypeRef, Entry> entries_;
};

}  // namespace rowtide::postgres
