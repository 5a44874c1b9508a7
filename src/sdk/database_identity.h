#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace rowtide {

// Tells one database from every other, whatever address or login reaches it. It survives restarts,
// and holds no secret.
//
// Some servers have no id, and are known by clues, such as when their tables were made. Clues come
// and go while the database stays the same. So compare ids only with continues(), and replace the
// stored id with each later one that continues it, above all after making or altering a table.
struct DatabaseIdentity {
  // For a database that is known by name, until clues are added.
  static DatabaseIdentity named(std::string_view system, std::string_view database);

  // Adds a fact that is seldom true of another server. A subject may have several values.
  void add_clue(std::string_view subject, std::string_view value);
  // Adds the name by which the server's replicas know it. The name need not be unique, so it does
  // not count as a clue.
  void add_primary_name(std::string_view name);
  // Adds the name of a primary that it has replicated.
  void add_predecessor(std::string_view name);

  // Whether this is the database that had `earlier` as its id, or its promoted standby. An id that
  // is not known matches any. With clues, it is enough that one still holds, or that none differs.
  bool continues(const std::string& earlier) const;

  // A short form of up to 18 hexadecimal digits, for where there is no room for the id. It keeps at
  // most two clues, so it stops matching once both of them have changed.
  std::string brief() const;
  bool matches_brief(std::string_view earlier) const;

  // Empty where the server gives nothing to tell by.
  std::string id;
  // The primaries that it has replicated, and so may have been promoted to replace. Systems whose
  // standbys keep their primary's id need none.
  std::vector<std::string> predecessors;
};

}  // namespace rowtide
