#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "connectors/postgres/connection.h"
#include "connectors/postgres/source/pgoutput.h"

namespace rowtide::postgres {

// The relations that have been seen to be parts of each followed table. The catalog tells only what
// holds now, and a change may be from before a rename, a detach or a drop. Safe for several
// threads.
class KnownParts {
 public:
  // A table's name, and the relation that had it.
  using Owner = std::pair<TableName, Oid>;

  void learn(const TableSchema& table);
  void learn(Oid part, const Owner& owner);

  std::set<Owner> owners_of(Oid part) const;
  // The partitioned tables that have just these columns.
  std::vector<TableName> tables_like(const Layout& layout) const;

 private:
  mutable std::mutex mutex_;
  std::map<Oid, std::set<Owner>> owners_;
  std::map<TableName, std::set<std::string>> columns_of_partitioned_;
};

// Gives a change to every table that it may belong to. Its provenance lets the lane decide.
class CatalogRouter final : public Router {
 public:
  // Borrows `catalog` and `known`.
  CatalogRouter(ConnectionPool& catalog, KnownParts& known, std::span<const TableName> tables);

  Route route(std::uint32_t relation, const TableName& logged_name, const Layout& layout,
              std::uint32_t transaction, Stop stop) override;
  bool make_up(std::uint32_t root, std::span<const std::uint32_t> relations, Stop stop) override;

 private:
  Result read_ancestry(std::uint32_t relation, std::uint32_t transaction, Stop stop);
  std::vector<std::string> columns_for_child(Oid root, Stop stop);

  ConnectionPool& catalog_;
  KnownParts& known_;
  std::map<TableName, std::size_t> tables_;
};

}  // namespace rowtide::postgres
