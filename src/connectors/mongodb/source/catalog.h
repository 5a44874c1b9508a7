#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/mutex.h"
#include "connectors/mongodb/source/deployment.h"
#include "model/schema.h"
#include "sdk/source_catalog.h"

namespace rowtide::mongodb {

// Lists and describes a deployment's collections. Safe to call from several threads.
class Catalog final : public SourceCatalog {
 public:
  explicit Catalog(Deployment& deployment) : deployment_(deployment) {}

  std::vector<TableName> list_tables(Stop stop) override;
  std::vector<ListedTable> browse(Stop stop) override;
  std::vector<TableSchema> describe(std::span<const TableName> tables, Stop stop) override;
  std::vector<TableOutline> outline(std::span<const TableName> tables, TableOutline::Detail detail,
                                    Stop stop) override;

  // The server's word for it: "collection", "view" or "timeseries". Empty if it does not exist.
  std::string kind_of(const TableName& table, Stop stop);
  // The number of documents according to the collection's metadata, which can be inexact.
  std::uint64_t count(const TableName& table, Stop stop);

 private:
  struct Estimate {
    std::uint64_t documents = 0;
    std::chrono::steady_clock::time_point good_until;
  };

  // Like describe(), but leaves out the row estimates.
  std::vector<TableSchema> read_collections(std::span<const TableName> tables, Stop stop);
  std::uint64_t recent_count(const TableName& table, Stop stop);

  Deployment& deployment_;
  Mutex mutex_;
  std::map<TableName, Estimate> estimates_ GUARDED_BY(mutex_);
};

}  // namespace rowtide::mongodb
