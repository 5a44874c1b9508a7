#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "connector/source.h"
#include "connectors/postgres/bytes.h"
#include "connectors/postgres/source/position.h"

namespace rowtide::postgres {

// The protocol's times count microseconds from here.
inline constexpr std::chrono::sys_days postgres_epoch{std::chrono::year(2000) / 1 / 1};

// The log names the tables that hold rows. This tells which of the stream's tables they belong to.
class Router {
 public:
  virtual ~Router() = default;

  // Indexes of the stream's tables that the relation is, or is a partition of.
  virtual std::vector<std::size_t> tables_of(std::uint32_t relation, const TableName& logged_name,
                                             Stop stop) = 0;
  // Whether these relations hold all the rows of a table.
  virtual bool make_up(std::size_t table, std::span<const std::uint32_t> relations, Stop stop) = 0;
};

// Turns the messages of pgoutput, protocol version 1, into calls on a sink.
class PgoutputDecoder {
 public:
  // Logical messages with the prefix `marker_prefix` are markers. Borrows `router`.
  PgoutputDecoder(Router& router, std::string marker_prefix);

  // `lsn` is where the message is in the log, as its frame has it.
  void decode(std::string_view message, std::string_view lsn, ChangeSink& sink, Stop stop);

  // From now on it flags the transactions under Rowtide's replication origins.
  void flag_marked_writes() { flags_marked_writes_ = true; }

  bool in_transaction() const { return in_transaction_; }
  // Where the last commit record ended.
  Lsn committed() const { return committed_; }

 private:
  struct LoggedRelation {
    TableName name;
    std::shared_ptr<const Layout> layout;
    std::vector<std::size_t> tables;
    int routings_left = 0;
    std::uint64_t routed_in = 0;  // A value of `transactions_`.
  };

  void begin(MessageReader& reader, ChangeSink& sink);
  void commit(MessageReader& reader, ChangeSink& sink);
  void define_relation(MessageReader& reader);
  void change(Change decoded, MessageReader& reader, ChangeSink& sink, Stop stop);
  void truncate(MessageReader& reader, ChangeSink& sink, Stop stop);
  void logical_message(MessageReader& reader, ChangeSink& sink);

  const LoggedRelation& routed(std::uint32_t oid, Stop stop);
  std::shared_ptr<const Layout> shared(Layout layout);

  Router& router_;
  std::string marker_prefix_;
  std::unordered_map<std::uint32_t, LoggedRelation> relations_;
  std::vector<std::shared_ptr<const Layout>> layouts_;
  std::vector<Cell> before_;
  std::vector<Cell> after_;
  std::uint64_t transactions_ = 0;
  bool in_transaction_ = false;
  bool flags_marked_writes_ = false;
  Transaction transaction_;
  bool awaits_origin_ = false;  // The sink has yet to hear of `transaction_`.
  Lsn committed_ = 0;
};

}  // namespace rowtide::postgres
