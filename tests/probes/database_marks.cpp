// Shows the identities by which a connector recognises a database and a table.
//
//   database_marks identify source|target URL [EARLIER]   The id, or whether it continues EARLIER.
//   database_marks create target URL TABLE SIGNATURE      Makes the table, and then as `describe`.
//   database_marks describe target URL TABLE              Its identity and signature, a line each.

#include <algorithm>
#include <iostream>
#include <optional>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <vector>

#include "config/url.h"
#include "connectors/registry.h"
#include "sdk/source.h"
#include "sdk/target.h"

namespace rowtide {
namespace {

Endpoint endpoint_of(Url url, const std::vector<SettingSpec>& specs) {
  url.endpoint.settings = Settings(specs);
  for (const Url::Parameter& parameter : url.parameters) {
    const auto spec = std::ranges::find_if(specs, [&](const SettingSpec& each) {
      return each.name == parameter.name || std::ranges::count(each.aliases, parameter.name) > 0;
    });
    if (spec == specs.end()) throw std::invalid_argument(parameter.name);
    url.endpoint.settings.set(*spec, parameter.value);
  }
  return url.endpoint;
}

void run(const std::vector<std::string>& arguments) {
  const std::stop_token stop;
  const Url url = parse_url(arguments.at(2), {});
  const Connector& connector = *std::ranges::find_if(all_connectors(), [&](const Connector& each) {
    return std::ranges::count(each.schemes, url.endpoint.scheme) > 0;
  });
  const auto show = [&](const DatabaseIdentity& identity) {
    if (arguments.size() == 3) {
      std::cout << identity.id << '\n';
    } else {
      std::cout << (identity.continues(arguments.at(3)) ? "same\n" : "other\n");
    }
  };
  if (arguments.at(1) == "source") {
    return show(connector.make_source({endpoint_of(url, connector.source_settings), "probe"})
                    ->identify(stop));
  }
  const auto target = connector.make_target({endpoint_of(url, connector.target_settings), "probe"});
  if (arguments.front() == "identify") {
    const DatabaseIdentity identity = target->identify(stop);
    if (target->identify(stop).id != identity.id) throw std::logic_error("It changed its mind.");
    return show(identity);
  }

  TargetCatalog& catalog = target->catalog();
  const TableName table = catalog.place({.name = arguments.at(3)}, {});
  if (arguments.front() == "create") {
    const Type type{.kind = Kind::date};
    catalog.create({.owner = "probe",
                    .table = table,
                    .columns = {{"id", type, catalog.propose_type(type, stop), false}},
                    .key = {0},
                    .settings = Settings(connector.table_settings),
                    .signature = arguments.at(4)},
                   stop);
  }
  if (const std::optional<TargetTable> described = describe_one(catalog, table, stop)) {
    std::cout << described->identity << '\n' << described->signature << '\n';
  }
}

}  // namespace
}  // namespace rowtide

int main(int count, char** arguments) {
  try {
    rowtide::run({arguments + 1, arguments + count});
    return 0;
  } catch (const rowtide::Error& error) {
    std::cerr << error.problem().summary << ' ' << error.problem().cause << '\n';
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
  }
  return 1;
}
