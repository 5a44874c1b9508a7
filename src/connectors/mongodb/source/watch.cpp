#include "connectors/mongodb/source/watch.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>
#include <vector>

#include "clients/bson/extended_json.h"
#include "connectors/mongodb/errors.h"
#include "sdk/source.h"

namespace rowtide::mongodb {
namespace {

// The server's codes for a resume point that is not in the oplog. Older servers use the long ones.
constexpr auto gap_codes = std::to_array<std::int64_t>({280, 286, 40576, 40585, 40615});

// Tokens sort as their `_data` does, which is in hex: one byte, then the time, then the rest.
ClusterTime time_of_token(std::string_view data) {
  const std::string_view digits = data.substr(2, 2 * sizeof(ClusterTime));
  ClusterTime time = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), time, 16);
  return time;
}

// Watching one database needs no privilege on the others.
std::string database_to_watch(const Endpoint& endpoint, std::span<const TableName> collections) {
  const std::string& first = collections.empty() ? endpoint.database : collections.front().schema;
  const auto is_there = [&](const TableName& one) { return one.schema == first; };
  return !first.empty() && std::ranges::all_of(collections, is_there) ? first : "admin";
}

Bson match_for(std::span<const TableName> collections) {
  std::vector<TableName> sorted(collections.begin(), collections.end());
  std::ranges::sort(sorted);
  std::vector<Bson> names;
  names.reserve(sorted.size());
  for (const TableName& one : sorted) {
    names.push_back(document({{"db", one.schema}, {"coll", one.name}}));
  }
  const Bson is_listed = document({{"$in", array_of(names)}});
  return document({{"$or", array({document({{"ns", is_listed}}), document({{"to", is_listed}}),
                                  document({{"operationType", "invalidate"}})})}});
}

}  // namespace

ResumePoint ResumePoint::decode(const Position& position) {
  const Bson stored = read_json(position.encoded);
  if (!stored["time"].exists()) {
    throw Gap({.code = "mongodb.history_lost",
               .summary = "The saved position is not one of MongoDB's.",
               .fix = "Rowtide copies the collections again."});
  }
  return {time_in(stored["time"]), stored["token"], std::string(stored["scope"].text())};
}

Position ResumePoint::encode() const {
  Position position;
  write_json(position.encoded,
             document({{"time", timestamp_of(time)}, {"token", token}, {"scope", scope}}).view(),
             exact_json);
  return position;
}

bool ResumePoint::advance(BsonView next_token) {
  const std::string_view data = next_token["_data"].text();
  if (data <= token["_data"].text()) return false;
  time = time_of_token(data);
  token = next_token;
  return true;
}

Watch::Watch(const Endpoint& endpoint, std::span<const TableName> collections)
    : connection_(endpoint),
      time_limit_(endpoint.settings.duration("timeout").count()),
      database_(database_to_watch(endpoint, collections)),
      match_(match_for(collections)),
      scope_(fmt::format("{:016x}",
                         XXH64(match_.view().bytes.data(), match_.view().bytes.size(), 0))) {}

void Watch::open(const ResumePoint& from, Detail detail, Stop stop) {
  close(stop);
  // The server insists on finding the token's own event, which a stream of other collections may
  // filter out. Such a stream resumes by time.
  const bool by_token = from.token.view().exists() && from.scope == scope_;
  const Bson options =
      document({{"allChangesForCluster", database_ == "admin" ? Bson(true) : Bson()},
                {"fullDocument", detail == Detail::looked_up ? "updateLookup" : "default"},
                {"startAfter", by_token ? from.token : Bson()},
                {"startAtOperationTime", by_token ? Bson() : timestamp_of(from.time)}});
  std::vector<Bson> stages{document({{"$changeStream", options}}), document({{"$match", match_}})};
  if (detail == Detail::keys) {
    stages.push_back(
        document({{"$project", document({{"fullDocument", 0}, {"updateDescription", 0}})}}));
  }
  const Bson reply = run(document({{"aggregate", 1},
                                   {"pipeline", array_of(stages)},
                                   {"cursor", document({{"batchSize", 0}})},
                                   {"maxTimeMS", time_limit_}}),
                         stop);
  cursor_collection_ = collection_of_cursor(reply["cursor"]);
}

void Watch::close(Stop stop) {
  if (!is_open()) return;
  run(document({{"killCursors", cursor_collection_}, {"cursors", array({cursor_})}}), stop);
}

Bson Watch::next(std::int64_t most, std::chrono::milliseconds wait, Stop stop) {
  // The server would take a limit of zero to mean its default.
  return run(document({{"getMore", cursor_},
                       {"collection", cursor_collection_},
                       {"batchSize", most},
                       {"maxTimeMS", std::max<std::int64_t>(1, wait.count())}}),
             stop);
}

Bson Watch::run(const Bson& command, Stop stop) {
  cursor_ = 0;
  try {
    Bson reply = connection_.run_in(connection_.own_session(), database_, command.view(), stop);
    cursor_ = reply["cursor"]["id"].integer();
    return reply;
  } catch (const Refusal& refusal) {
    if (std::ranges::count(gap_codes, refusal.code()) == 0) throw;
    throw Gap({.code = "mongodb.history_lost",
               .summary = "MongoDB's oplog no longer reaches back to where Rowtide stopped.",
               .cause = refusal.problem().cause,
               .fix = "Rowtide copies the collections again. To outlast longer stops, make the "
                      "oplog larger with replSetResizeOplog."});
  }
}

}  // namespace rowtide::mongodb
