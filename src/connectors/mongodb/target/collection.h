#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include <memory>
#include "clients/bson/bson.h"
#include "connectors/mongodb/database.h"
#include "connectors/mongodb/target/fence.h"
#include "connectors/mongodb/target/marked_writes.h"
#include "model/rows.h"

namespace rowtide::mongodb {

// Throws Error if the settings would not have writes confirmed.
Bson write_concern_of(const Settings& settings);

// Reads and writes one collection in commands that each do a bounded amount of work, so that the
// time limit holds at any size, and no cursor or connection is kept between them.
//
// `addresses` are rows whose first cell is a tagged `_id`.
class Collection {
 public:
  enum class Verb : std::uint8_t { insert, update, remove };

  // The statements that a unique index turned away.
  struct Conflicts {
    std::vector<std::size_t> statements;
    Problem first;
  };

  using StatementWriter = std::function<void(std::string& out, std::size_t index)>;
  using Visitor = std::function<void(BsonView document)>;

  Collection(Database& database, Fence& fence, std::string name);

  // From now on, in this object and its copies. `owner` is the entity's TableMapping::owner.
  void mark_writes(std::string_view owner);
  bool marks_writes() const { return marked_ != nullptr; }

  // Durably runs `count` statements in any order. Throws on any error but a conflict.
  Conflicts write(Verb verb, std::size_t count, const StatementWriter& statement, Stop stop);
  // Durably runs the statement that `statement_for` makes of each {$in: [...]} of the addresses.
  void write_each(Verb verb, const Rows& addresses,
                  const std::function<Bson(const Bson& ids)>& statement_for, Stop stop);
  void remove(const Rows& addresses, Stop stop);

  // A missing `projection` gives whole documents.
  void fetch(const Rows& addresses, const Bson& projection, const Visitor& visit, Stop stop);
  // Visits up to `most` of the documents that follow `after` in the order of `_id`, or the first
  // ones if it is missing. Gives the last one's `_id`, which is missing if there was none.
  Bson scan_page(const Bson& after, std::size_t most, const Bson& projection, const Visitor& visit,
                 Stop stop);

 private:
  void send(Verb verb, BsonView statements, const MarkedWrites::Rejection& reject, Stop stop);

  Database& database_;
  Fence& fence_;
  std::string name_;
  Bson write_concern_;
  std::shared_ptr<MarkedWrites> marked_;
};

}  // namespace rowtide::mongodb
