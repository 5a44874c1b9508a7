#include "connectors/mongodb/source/deployment.h"

#include <utility>

#include "connectors/mongodb/errors.h"

namespace rowtide::mongodb {

ClusterTime time_in(BsonView timestamp) {
  return timestamp.type == BsonType::timestamp ? number_in<ClusterTime>(timestamp.bytes) : 0;
}

Bson timestamp_of(ClusterTime time) {
  std::string bytes;
  append_number(bytes, time);
  return {BsonType::timestamp, std::move(bytes)};
}

void Deployment::advance_read_time(ClusterTime time) {
  ClusterTime known = read_time_;
  while (known < time && !read_time_.compare_exchange_weak(known, time)) {
  }
}

ClusterTime Deployment::now(Stop stop) {
  return time_in(database_.run_as_admin({{"isMaster", 1}}, stop)["operationTime"]);
}

CommitTime Deployment::wall_time(Stop stop) {
  const Bson reply = database_.run_as_admin({{"isMaster", 1}}, stop);
  return CommitTime(std::chrono::milliseconds(number_in<std::int64_t>(reply["localTime"].bytes)));
}

bool Deployment::is_sharded(Stop stop) { return database_.server(stop).is_router; }

ClusterTime Deployment::await_writes_to(const TableName& collection, Stop stop) {
  const Bson only_id = document({{"_id", 1}});
  const Bson reply = database_.run_on(collection.schema,
                                      {{"find", collection.name},
                                       {"projection", only_id},
                                       {"limit", 1},
                                       {"singleBatch", true},
                                       {"readConcern", document({{"level", "local"}})}},
                                      stop);
  const ClusterTime time = time_in(reply["operationTime"]);
  advance_read_time(time);
  // A majority read at that time returns only once a majority has the write.
  find(collection, {{"projection", only_id}, {"limit", 1}, {"singleBatch", true}}, stop);
  return time;
}

Bson Deployment::find(const TableName& collection, std::initializer_list<BsonField> fields,
                      Stop stop) {
  const ClusterTime after = read_time_;
  const Bson concern = document(
      {{"level", "majority"}, {"afterClusterTime", after == 0 ? Bson() : timestamp_of(after)}});
  return database_.find(collection, fields, concern, stop);
}

Bson Deployment::versions_at(ClusterTime time, const TableName& collection,
                             std::span<const Bson> ids, Stop stop) {
  const Bson filter = document({{"_id", document({{"$in", array_of(ids)}})}});
  const Bson concern = document({{"level", "snapshot"}, {"atClusterTime", timestamp_of(time)}});
  try {
    return database_.find(
        collection,
        {{"filter", filter}, {"batchSize", std::int64_t{std::ssize(ids)}}, {"singleBatch", true}},
        concern, stop)["firstBatch"];
  } catch (const Refusal&) {
    // Trouble with one collection must not stop the stream. Its lane's look-up meets it too.
    return {};
  }
}

void Deployment::read_all(const std::string& database, std::initializer_list<BsonField> command,
                          const Visitor& visit, Stop stop) {
  const auto connection = database_.lease(stop);
  Bson next = DocumentBuilder()
                  .add(command)
                  .add({{"maxTimeMS", std::int64_t{database_.time_limit().count()}}})
                  .finish();
  for (const char* batch = "firstBatch";; batch = "nextBatch") {
    const Bson reply = connection->run_in(connection->own_session(), database, next.view(), stop);
    const BsonView cursor = reply["cursor"];
    cursor[batch].for_each(visit);
    if (cursor["id"].integer() == 0) return;
    next = document({{"getMore", cursor["id"]}, {"collection", collection_of_cursor(cursor)}});
  }
}

std::string collection_of_cursor(BsonView cursor) {
  const std::string_view name = cursor["ns"].text();
  return std::string(name.substr(name.find('.') + 1));
}

}  // namespace rowtide::mongodb
