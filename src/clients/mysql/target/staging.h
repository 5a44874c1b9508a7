#pragma once

#include <optional>
#include <string>
#include <vector>

#include "clients/mysql/cluster.h"
#include "clients/mysql/grants.h"
#include "clients/mysql/target/statements.h"

namespace rowtide::mysql {

// An entity's staging table, through which a load can replace rows. It is empty between writes.
class Staging {
 public:
  Staging(const Settings& target_settings, const std::string& owner);

  bool is_wanted() const { return !name_.schema.empty(); }
  const TableName& name() const { return name_; }
  Need need() const;

  // The statements that an administrator must run before the table can be used. Empty if it is
  // ready.
  std::vector<std::string> prerequisites(Connection& connection, const Grants& grants,
                                         Stop stop) const;

  std::string create_statement(const Destination& table, const Dialect& dialect) const;
  std::string drop_statement() const;

  // See TableTarget::release().
  std::vector<std::string> release(Cluster& cluster, Stop stop) const;

 private:
  TableName name_;
  bool may_create_schema_;
};

}  // namespace rowtide::mysql
