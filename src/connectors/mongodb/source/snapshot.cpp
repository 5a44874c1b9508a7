#include "connectors/mongodb/source/snapshot.h"

#include <algorithm>
#include <utility>

#include "clients/bson/extended_json.h"
#include "connectors/mongodb/database.h"
#include "connectors/mongodb/source/splitter.h"
#include "sdk/source.h"

namespace rowtide::mongodb {
namespace {

constexpr std::uint64_t most_chunks = 4096;
constexpr std::int64_t samples_per_chunk = 10;
constexpr std::size_t first_page_size = 256;
constexpr std::size_t most_per_read = 10'000;
constexpr std::size_t most_id_bytes_per_read = std::size_t{1} << 20;

// Turns replies into batches. It checks a whole reply for new fields before it passes on any of its
// rows, so that one NewColumns covers all of those fields.
class RowGatherer {
 public:
  RowGatherer(Deployment& deployment, const Selection& selection, BatchLimit limit,
              const RowSink& sink)
      : splitter_(selection, deployment.discovered_fields()),
        limit_(limit),
        sink_(sink),
        rows_(selection.columns.size()) {}

  const Splitter& splitter() const { return splitter_; }

  void add(std::span<const BsonView> documents) {
    std::vector<Rows> full;
    for (const BsonView found : documents) {
      splitter_.add_document(found, rows_);
      if (limit_.reached_by(rows_)) full.push_back(std::exchange(rows_, Rows(rows_.width())));
    }
    splitter_.require_no_new_fields();
    for (Rows& rows : full) sink_(std::move(rows));
  }

  void finish() {
    if (!rows_.empty()) sink_(std::move(rows_));
  }

 private:
  Splitter splitter_;
  BatchLimit limit_;
  const RowSink& sink_;
  Rows rows_;
};

std::vector<BsonView> first_batch(const Bson& cursor) {
  std::vector<BsonView> documents;
  cursor["firstBatch"].for_each([&](BsonView found) { documents.push_back(found); });
  return documents;
}

// A chunk is {from: ID, to: ID}, either of which may be missing.
std::string chunk_between(const Bson& from, const Bson& to) {
  std::string chunk;
  write_json(chunk, document({{"from", from}, {"to", to}}).view(), exact_json);
  return chunk;
}

// Reads ranges of the `_id` index a page at a time, so that it holds no cursor or connection while
// its rows are being written. Each page sees the collection at a different moment.
class IndexSnapshot final : public Snapshot {
 public:
  IndexSnapshot(Deployment& deployment, Catalog& catalog)
      : deployment_(deployment), catalog_(catalog) {}

  std::vector<std::string> split(const TableName& table, Stop stop) override {
    deployment_.await_writes_to(table, stop);
    const auto size = static_cast<std::uint64_t>(deployment_.settings().integer("chunk_size"));
    const auto wanted =
        static_cast<std::int64_t>(std::min(catalog_.count(table, stop) / size, most_chunks));
    std::vector<std::string> chunks;
    Bson from;
    if (wanted > 1) {
      const Bson pipeline =
          array({document({{"$sample", document({{"size", wanted * samples_per_chunk}})}}),
                 document({{"$group", document({{"_id", "$_id"}})}}),
                 document({{"$sort", document({{"_id", 1}})}})});
      std::int64_t seen = 0;
      const auto cut = [&](BsonView sampled) {
        if (seen++ % samples_per_chunk != 0 || seen == 1) return;
        chunks.push_back(chunk_between(from, sampled["_id"]));
        from = sampled["_id"];
      };
      deployment_.read_all(table.schema,
                           {{"aggregate", table.name},
                            {"pipeline", pipeline},
                            {"allowDiskUse", true},
                            {"cursor", document({})}},
                           cut, stop);
    }
    chunks.push_back(chunk_between(from, {}));
    return chunks;
  }

  void read(const Selection& selection, const std::string& chunk, BatchLimit limit,
            const RowSink& sink, Stop stop) override {
    const Bson bounds = read_json(chunk);
    RowGatherer gatherer(deployment_, selection, limit, sink);
    IdPage page{.from = bounds["from"],
                .to = bounds["to"],
                .size = first_page_size,
                .projection = gatherer.splitter().projection()};
    while (true) {
      const Bson cursor = read_page(selection.table, page, stop);
      const std::vector<BsonView> documents = first_batch(cursor);
      if (documents.empty()) break;
      gatherer.add(documents);
      page.continue_after(documents.back());
      page.size = std::clamp<std::size_t>(
          limit.bytes * documents.size() / cursor.view().bytes.size(), 1, most_per_read);
    }
    // A dropped collection reads as empty, and the engine would then delete the target's rows.
    if (catalog_.kind_of(selection.table, stop).empty()) throw SchemaChanged{};
    gatherer.finish();
  }

  Rows duplicate_keys(const Selection& selection, std::size_t most, Stop stop) override {
    Splitter splitter(selection, deployment_.discovered_fields());
    IdPage page{.size = most_per_read, .projection = splitter.projection()};
    Rows keys(1);
    for (bool is_last = false; !is_last && keys.size() < most;) {
      const Bson cursor = read_page(selection.table, page, stop);
      std::vector<BsonView> ids = first_batch(cursor);
      // Documents on different shards can share an id. The last id is left for the next page,
      // because its duplicate may lie beyond this one.
      const auto last_run = std::ranges::find(ids, ids.empty() ? BsonView() : ids.back());
      is_last = last_run == ids.begin();
      if (!is_last) ids.erase(last_run, ids.end());
      for (auto twin = std::ranges::adjacent_find(ids); twin != ids.end() && keys.size() < most;) {
        splitter.add_document(*twin, keys);
        twin = std::find_if(twin, ids.end(), [id = *twin](BsonView other) { return other != id; });
        twin = std::adjacent_find(twin, ids.end());
      }
      if (!is_last) page.continue_after(ids.back());
    }
    return keys;
  }

 private:
  Bson read_page(const TableName& table, const IdPage& page, Stop stop) {
    return page.read([&](auto fields) { return deployment_.find(table, fields, stop); });
  }

  Deployment& deployment_;
  Catalog& catalog_;
};

class CollectionScanner final : public TableReader {
 public:
  CollectionScanner(Deployment& deployment, Catalog& catalog)
      : deployment_(deployment), catalog_(catalog) {}

  // A transaction's events take the time of its commit, so the stream will deliver those of any
  // transaction that is still open.
  void wait_for_writers(const TableName& /*table*/, const WaitReporter& /*waiting*/,
                        Stop /*stop*/) override {}

  // The server keeps a snapshot for only five minutes, which is too short for Consistency::shared.
  std::unique_ptr<Snapshot> open_snapshot(Consistency /*consistency*/, Stop /*stop*/) override {
    return std::make_unique<IndexSnapshot>(deployment_, catalog_);
  }

  void lookup(const Selection& selection, const Rows& keys,
              std::span<const std::uint64_t> transactions, BatchLimit limit, const RowSink& sink,
              Stop stop) override {
    if (!transactions.empty()) deployment_.advance_read_time(std::ranges::max(transactions));
    RowGatherer gatherer(deployment_, selection, limit, sink);
    std::size_t most = most_per_read;
    std::size_t found = 0;
    for (std::size_t next = 0; next < keys.size();) {
      std::vector<Bson> ids;
      for (std::size_t bytes = 0; next + ids.size() < keys.size() && ids.size() < most &&
                                  bytes < most_id_bytes_per_read;) {
        bytes += ids.emplace_back(gatherer.splitter().id_for(keys[next + ids.size()]))
                     .view()
                     .bytes.size();
      }
      const Bson cursor =
          deployment_.find(selection.table,
                           {{"filter", document({{"_id", document({{"$in", array_of(ids)}})}})},
                            {"projection", gatherer.splitter().projection()},
                            {"batchSize", std::int64_t{2 * most_per_read}}},
                           stop);
      const std::vector<BsonView> documents = first_batch(cursor);
      // The reply was cut at 16 MB, so ask again for fewer ids. Reading on from the cursor would
      // hold a connection while the sink may need one.
      if (cursor["id"].integer() != 0) {
        deployment_.database().run_on(
            selection.table.schema,
            {{"killCursors", selection.table.name}, {"cursors", array({cursor["id"]})}}, stop);
        most = std::max<std::size_t>(1, documents.size() / 2);
        if (ids.size() > 1) continue;
      }
      gatherer.add(documents);
      found += documents.size();
      next += ids.size();
    }
    // Missing documents count as deleted, which is wrong if the collection was dropped or renamed.
    if (found < keys.size() && catalog_.kind_of(selection.table, stop).empty())
      throw SchemaChanged{};
    gatherer.finish();
  }

 private:
  Deployment& deployment_;
  Catalog& catalog_;
};

}  // namespace

std::unique_ptr<TableReader> make_table_reader(Deployment& deployment, Catalog& catalog) {
  return std::make_unique<CollectionScanner>(deployment, catalog);
}

}  // namespace rowtide::mongodb
