#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/mutex.h"
#include "clients/pg/connection.h"
#include "connectors/postgres/source/pgoutput.h"

namespace rowtide::postgres {

// Remembers which relations have been parts of each followed table. The catalog tells only what is
// true at present, and a logged change may be from before a rename, a detach or a drop. Safe to
// call from several threads.
class KnownParts {
 public:
  // A table's name, and the OID of the relation that had that name.
  using Owner = std::pair<TableName, Oid>;

  void learn(const TableSchema& table);
  void learn(Oid part, const Owner& owner);

  std::set<Owner> owners_of(Oid part) const;
  // The partitioned tables that have exactly the columns of `layout`.
  std::vector<TableName> tables_like(const Layout& layout) const;

 private:
  mutable Mutex mutex_;
  std::map<Oid, std::set<Owner>> owners_ GUARDED_BY(mutex_);
  std::map<TableName, std::set<std::string>> columns_of_partitioned_ GUARDED_BY(mutex_);
};

// Routes a change to every table that it may belong to, by the catalog and by KnownParts. The lane
// decides from the change's Provenance whether to apply it.
class CatalogRouter final : public Router {
 public:
  // Borrows `catalog` and `known`.
  CatalogRouter(ConnectionPool& catalog, KnownParts& known, std::span<const TableName> tables);

  Route route(std::uint32_t relation, const TableName& logged_name, const Layout& layout,
              std::uint32_t transaction, Stop stop) override;
  bool covers_table(std::uint32_t root, std::span<const std::uint32_t> relations,
                    Stop stop) override;

 private:
  // The present name of a followed table that is not, and is not known to have been, part of
  // another.
  std::optional<TableName> lone_name(std::uint32_t relation, std::uint32_t transaction, Stop stop);
  Result read_ancestry(std::uint32_t relation, std::uint32_t transaction, Stop stop);
  std::vector<std::string> columns_for_child(Oid root, Stop stop);

  ConnectionPool& catalog_;
  KnownParts& known_;
  std::map<TableName, std::size_t> tables_;
  // One reading of the followed tables that have no parent, good for the transactions that it saw.
  std::map<Oid, TableName> lone_tables_;
  std::function<bool(const Transaction&)> lone_tables_saw_;
  std::size_t misses_until_reading_ = 16;
};

}  // namespace rowtide::postgres
