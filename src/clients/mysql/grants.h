#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "clients/mysql/connection.h"

namespace rowtide::mysql {

// Privileges on one table, or on a whole database if the table's name is empty.
struct Need {
  std::vector<std::string> privileges;
  TableName on;

  // GRANT SELECT, INSERT ON `shop`.* TO 'rowtide'@'%'
  std::string grant_to(const std::string& account) const;
};

// What a session may do. It is read from SHOW GRANTS, which unlike the catalog includes roles.
class Grants {
 public:
  explicit Grants(std::span<const std::string> lines);
  static Grants of(Connection& connection, Stop stop);

  // The part of `need` that is not granted.
  Need lacking(Need need) const;
  bool cover(const Need& need) const { return lacking(need).privileges.empty(); }

 private:
  // In a grant on a whole database, the database's name is a LIKE pattern.
  std::vector<Need> granted_;
};

}  // namespace rowtide::mysql
