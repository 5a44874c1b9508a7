// Lets tests compare the Cassandra codecs with another driver's. It answers each line of its input
// with one line. Fields are separated by one space, and HEX may be empty.
//
//   encode TYPE HEX     canonical text to a value's bytes:  ok HEX, or refused REASON
//   show TYPE HEX       a key value's bytes to text:        ok HEX
//   token HEX [HEX...]  a partition key's values:           ok NUMBER

#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>

#include <iostream>
#include <string>
#include <vector>

#include "clients/cql/ring.h"
#include "connectors/cassandra/values.h"

namespace rowtide::cassandra {
namespace {

std::string token_answer(std::span<const std::string> fields) {
  std::vector<std::string> values;
  for (const std::string& field : fields) values.push_back(absl::HexStringToBytes(field));
  std::string key;
  cql::append_partition_key(key, std::vector<std::string_view>(values.begin(), values.end()));
  return "ok " + std::to_string(cql::token_of(key));
}

std::string answer(const std::vector<std::string>& fields) {
  if (fields.size() >= 2 && fields[0] == "token") return token_answer(std::span(fields).subspan(1));
  const std::optional<CqlType> type = fields.size() == 3 ? parse_type(fields[1]) : std::nullopt;
  if (!type || (fields[0] != "show" && fields[0] != "encode")) return "error unknown request";
  const std::string input = absl::HexStringToBytes(fields[2]);
  if (fields[0] == "show") return "ok " + absl::BytesToHexString(value_text(*type, input));
  std::string bytes;
  const Refusal refusal = append_value(bytes, *type, input);
  return refusal ? "refused " + std::string(*refusal) : "ok " + absl::BytesToHexString(bytes);
}

}  // namespace
}  // namespace rowtide::cassandra

int main() {
  for (std::string line; std::getline(std::cin, line);) {
    std::cout << rowtide::cassandra::answer(absl::StrSplit(line, ' ')) << std::endl;
  }
}
