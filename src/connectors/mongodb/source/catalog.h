#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "connectors/mongodb/source/deployment.h"
#include "model/schema.h"
#include "sdk/catalog.h"

namespace rowtide::mongodb {

// A deployment's collections and their fields. Safe to call from several threads.
class Catalog {
 public:
  explicit Catalog(Deployment& deployment) : deployment_(deployment) {}

  // These four are Source's.
  std::vector<TableName> list_tables(Stop stop);
  std::vector<TableSchema> describe(std::span<const TableName> tables, Stop stop);
  std::vector<TableOutline> outline(std::span<const TableName> tables, Stop stop);
  std::vector<Column> infer_columns(const TableSchema& table, std::span<const Column> known,
                                    std::span<const std::string> wanted, Stop stop);

  // "collection", "view" or "timeseries". Empty if there is none.
  std::string kind_of(const TableName& table, Stop stop);
  // By the collection's metadata, which can be off.
  std::uint64_t count(const TableName& table, Stop stop);

 private:
  struct Estimate {
    std::uint64_t documents = 0;
    std::chrono::steady_clock::time_point good_until;
  };

  // With no estimates.
  std::vector<TableSchema> read_collections(std::span<const TableName> tables, Stop stop);
  std::uint64_t recent_count(const TableName& table, Stop stop);
  Fields sample(const TableName& table, Stop stop);
  void look_for(const std::string& field, const TableSchema& table, Fields& fields, Stop stop);

  Deployment& deployment_;
  std::mutex mutex_;
  std::map<TableName, Estimate> estimates_;
  std::set<std::pair<std::string, std::string>> not_found_;  // By identity and field.
};

}  // namespace rowtide::mongodb
