// Any text is refused, or becomes one of the commands that only read.

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/mongodb/query/command.h"
#include "fuzzing.h"

namespace rowtide {

void fuzz(Input& input) {
  using namespace mongodb;
  constexpr auto reading =
      std::to_array<std::string_view>({"find", "aggregate", "count", "distinct", "listIndexes",
                                       "collStats", "dbStats", "listCollections", "listDatabases"});
  const Query query{.text = std::string(input.until('\0')), .most_rows = 9};
  QueryCommand made;
  if (!accepts([&] { made = command_for(query); })) return;
  const BsonView command =
      made.command["explain"].exists() ? made.command["explain"] : made.command.view();
  std::vector<std::string_view> names;
  command.for_each_field([&](std::string_view name, BsonView) { names.push_back(name); });
  require(std::ranges::count(reading, names.front()) == 1);
  if (names.front() != "aggregate") return;
  require(elements_of(command["pipeline"]).back()["$limit"].integer() == 10);
}

}  // namespace rowtide
