#include "connectors/mongodb/target/fence.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/mongodb/errors.h"
#include "connectors/mongodb/target/staging.h"
#include "sdk/table_target.h"

namespace rowtide::mongodb {

bool Fence::can_see_writes(Stop stop) { return running_writes({}, stop).has_value(); }

void Fence::wait(const TableMapping& mapping, Stop stop) {
  using namespace std::chrono_literals;
  const auto longest_write = database_.time_limit() + 1s;
  const auto deadline = Clock::now() + longest_write;

  // Writes that start later belong to other entities, and need not end.
  std::optional<std::vector<std::int64_t>> earlier;
  while (const auto running = running_writes(mapping, stop)) {
    if (!earlier) earlier = running;
    if (std::ranges::find_first_of(*earlier, *running) == earlier->end()) return;
    if (Clock::now() > deadline) {
      throw Error({.code = "mongodb.earlier_write_running",
                   .summary = "An earlier write by Rowtide is still running on MongoDB.",
                   .cause = "Writing now could let it overwrite newer rows.",
                   .fix = "Find what blocks it with db.currentOp(), or end it with db.killOp().",
                   .retry = Retry::with_backoff});
    }
    sleep_for(50ms, stop);
  }
  sleep_for(std::chrono::ceil<std::chrono::microseconds>(last_unknown_outcome_.load() +
                                                         longest_write - Clock::now()),
            stop);
}

std::optional<std::vector<std::int64_t>> Fence::running_writes(const TableMapping& mapping,
                                                               Stop stop) {
  // The write may have gone through another router.
  if (database_.server(stop).is_router) return std::nullopt;

  // Between its statements, a command is listed under $cmd instead of its collection.
  const auto in_full = [&](std::string_view name) {
    return fmt::format("{}.{}", database_.name(), name);
  };
  const std::string staging = in_full(staging_name(mapping.owner));
  const Bson namespaces = array(
      {in_full(mapping.table.name), staging, in_full(checkpoint_table_name), in_full("$cmd")});
  const Bson subjects = array({document({{"ns", document({{"$in", namespaces}})}}),
                               document({{"command.renameCollection", staging}})});
  const Bson writes =
      document({{"appName", document({{"$regex", fmt::format("^{}( |$)", application_name)}})},
                {"$or", subjects},
                {"op", document({{"$in", array({"insert", "update", "remove", "command"})}})}});
  // Listing one's own user's operations needs no privilege.
  const Bson pipeline =
      array({document({{"$currentOp", document({{"allUsers", false}})}}),
             document({{"$match", writes}}), document({{"$project", document({{"opid", 1}})}})});
  constexpr std::int32_t all_in_one_reply = 100'000;
  try {
    const Bson reply =
        database_.run_as_admin({{"aggregate", 1},
                                {"pipeline", pipeline},
                                {"cursor", document({{"batchSize", all_in_one_reply}})}},
                               stop);
    std::vector<std::int64_t> ids;
    reply["cursor"]["firstBatch"].for_each(
        [&](BsonView operation) { ids.push_back(operation["opid"].integer()); });
    return ids;
  } catch (const Refusal& refusal) {
    // Some hosted services do not offer $currentOp.
    if (refusal.problem().retry == Retry::with_backoff) throw;
    return std::nullopt;
  }
}

}  // namespace rowtide::mongodb
