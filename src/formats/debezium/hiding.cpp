#include "formats/debezium/hiding.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <memory>
#include <stdexcept>
#include <vector>

#include "base/json_text.h"
#include "formats/debezium/java.h"

namespace rowtide::debezium {
namespace {

std::string hex_digest(const EVP_MD& algorithm, const std::string& input) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned size = 0;
  if (EVP_Digest(input.data(), input.size(), digest.data(), &size, &algorithm, nullptr) != 1) {
    throw std::runtime_error("OpenSSL failed to compute a digest");
  }
  return absl::BytesToHexString({reinterpret_cast<const char*>(digest.data()), size});
}

}  // namespace

void mask_with_asterisks(Field& field, std::size_t count) {
  field.null_json = json_string(std::string(count, '*'));
  field.codec.unavailable = field.null_json;
  field.codec.write = [mask = field.null_json](std::string& out, std::string_view) { out += mask; };
}

void mask_with_hash(Field& field, const std::string& rule, std::size_t longest) {
  const std::vector<std::string> parts = absl::StrSplit(rule, absl::MaxSplits(' ', 2));
  const std::shared_ptr<EVP_MD> algorithm(EVP_MD_fetch(nullptr, parts.at(1).c_str(), nullptr),
                                          EVP_MD_free);
  if (!algorithm) {
    throw Error({.code = "config.bad_value",
                 .summary = "A rule in `columns.hash` names an unknown algorithm.",
                 .fix = "Name one such as SHA-256, SHA-512, SHA3-256, SHA-1 or MD5."});
  }
  field.codec.write = [=, write = field.codec.write](std::string& out, std::string_view value) {
    const std::string input = parts[0] == "v1" ? serialized_string(value) : std::string(value);
    write(out, hex_digest(*algorithm, parts[2] + input).substr(0, longest));
  };
}

void truncate_to(Field& field, std::size_t length, bool is_bytes) {
  field.codec.write = [=, write = field.codec.write](std::string& out, std::string_view value) {
    write(out, is_bytes ? value.substr(0, 2 + 2 * length) : first_utf16_units(value, length));
  };
}

Hiding::Hiding(const Settings& settings)
    : included_(settings.list("columns.include")),
      excluded_(settings.list("columns.exclude")),
      truncations_(settings, "columns.truncate"),
      masks_(settings, "columns.mask"),
      hashes_(settings, "columns.hash") {
  truncations_.require(R"(\d{1,9})", "a number");
  masks_.require(R"(\d{1,5})", "a number below 100,000");
  hashes_.require(R"((?s)v[12] \S+ .+)", "v1 or v2, an algorithm and a salt");
  for (const Rules::Rule& rule : hashes_.all()) {
    Field trial;
    mask_with_hash(trial, rule.argument, 0);
  }
}

bool Hiding::hides_any() const {
  return !included_.empty() || !excluded_.empty() || !truncations_.all().empty() ||
         !masks_.all().empty() || !hashes_.all().empty();
}

// If `columns.include` matches no column of a table, it was not written for that table (which may
// be a partition's parent), and hides nothing there.
std::vector<std::string> Hiding::hidden_among(const TableName& table,
                                              const std::vector<std::string>& columns) const {
  const bool is_listed = std::ranges::any_of(
      columns, [&](const std::string& column) { return is_included(label_of(table, column)); });
  std::vector<std::string> found;
  for (const std::string& column : columns) {
    Hidden hidden{.is_not_included = is_listed && !is_included(label_of(table, column))};
    add_rules(label_of(table, column), hidden);
    if (hidden != Hidden{}) found.push_back(column);
  }
  return found;
}

Hidden Hiding::of(const TableMapping& mapping, const MappedColumn& column) const {
  const TableName& table = mapping.source_table;
  const ColumnName own{table, column.source ? column.source->name : column.name};
  Hidden hidden{.is_not_included = !is_included(label_of(table, column.name))};
  add_rules(label_of(table, own.column), hidden);
  if (column.name != own.column) add_rules(label_of(table, column.name), hidden);

  for (const ColumnName& alias : column.aliases) {
    if (alias == own) continue;
    const Hidden before = hidden;
    const std::string label = label_of(alias.table, alias.column);
    const auto is_listed = [&](const MappedColumn& other) {
      return is_included(label_of(alias.table, other.name));
    };
    hidden.is_not_included |=
        !is_included(label) && std::ranges::any_of(mapping.columns, is_listed);
    add_rules(label, hidden);
    if (hidden != before) hidden.former_label = label;
  }
  return hidden;
}

void Hiding::add_rules(const std::string& label, Hidden& hidden) const {
  hidden.is_excluded |= excluded_.matches(label);
  if (const auto argument = truncations_.argument_for(label)) {
    const std::size_t length = std::stoul(*argument);
    hidden.length = std::min(length, hidden.length.value_or(length));
  }
  if (const auto count = masks_.argument_for(label); count && !hidden.asterisks) {
    hidden.asterisks = std::stoul(*count);
  }
  if (!hidden.hash) hidden.hash = hashes_.argument_for(label);
}

bool Hiding::is_included(const std::string& label) const {
  return included_.empty() || included_.matches(label);
}

std::string label_of(const TableName& table, const std::string& column) {
  return fmt::format("{}.{}.{}", table.schema, table.name, column);
}

}  // namespace rowtide::debezium
