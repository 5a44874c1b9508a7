#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "clients/pg/bytes.h"
#include "connectors/postgres/source/position.h"
#include "sdk/change_log.h"

namespace rowtide::postgres {

// The protocol's times count microseconds from here.
inline constexpr std::chrono::sys_days postgres_epoch{std::chrono::year(2000) / 1 / 1};

// The log names the relations that store rows, such as partitions. A router tells which of the
// stream's tables each of those belongs to.
class Router {
 public:
  struct Placement {
    std::size_t table = 0;   // Indexes the stream's tables.
    std::uint32_t root = 0;  // The OID of that table itself.
    bool had_name = true;    // See Provenance.
    // For an inheriting child, which may have more columns: the names of the table's own.
    std::vector<std::string> columns;
  };

  struct Route {
    std::vector<Placement> placements;
    std::vector<std::size_t> doubted;  // See ChangeSink::doubt().
  };

  virtual ~Router() = default;

  // Routes a relation that the log has just described, within `transaction`.
  virtual Route route(std::uint32_t relation, const TableName& logged_name, const Layout& layout,
                      std::uint32_t transaction, Stop stop) = 0;
  // Whether `relations` together hold all the rows of the table `root`.
  virtual bool covers_table(std::uint32_t root, std::span<const std::uint32_t> relations,
                            Stop stop) = 0;
};

// Turns the messages of pgoutput, protocol version 1, into calls on a sink.
class PgoutputDecoder {
 public:
  // Returns the UTF-8 form of the server's bytes. The result may point into `buffer`.
  using Transcode = std::function<std::string_view(std::string_view, std::string& buffer, Stop)>;

  // Borrows `router`. Logical messages with the prefix `watermark_prefix` are watermarks. With
  // `flags_marked_writes`, a transaction under one of Rowtide's replication origins gets
  // Transaction::is_marked. `transcode` is empty for a stream in UTF-8.
  PgoutputDecoder(Router& router, std::string watermark_prefix, bool flags_marked_writes = false,
                  Transcode transcode = {});

  // `lsn` is the message's position in the log, as the bytes of its frame.
  void decode(std::string_view message, std::string_view lsn, ChangeSink& sink, Stop stop);

  bool in_transaction() const { return in_transaction_; }
  std::uint64_t watermarks() const { return watermarks_; }  // How many it has delivered.
  // Where the last commit record ended.
  Lsn committed() const { return committed_; }

 private:
  struct Destination {
    Router::Placement placement;
    std::shared_ptr<const Layout> layout;
    // Indexes into the logged row. Empty if the table takes all of it.
    std::vector<std::size_t> columns;
  };

  struct LoggedRelation {
    TableName name;
    std::shared_ptr<const Layout> layout;
    std::vector<Destination> destinations;
    bool is_routed = false;
    std::uint64_t routed_after = 0;  // What `watermarks_` was when it was last routed.
  };

  void begin(MessageReader& reader, ChangeSink& sink);
  void commit(MessageReader& reader, ChangeSink& sink);
  void define_relation(MessageReader& reader, Stop stop);
  void change(Change decoded, MessageReader& reader, ChangeSink& sink, Stop stop);
  void truncate(MessageReader& reader, ChangeSink& sink, Stop stop);
  void logical_message(MessageReader& reader, ChangeSink& sink);

  std::string read_name(MessageReader& reader, Stop stop) const;
  void transcode(std::span<Cell> row, std::vector<std::string>& buffers, Stop stop) const;
  const LoggedRelation& routed(std::uint32_t oid, ChangeSink& sink, Stop stop);
  Destination destination_for(Router::Placement placement, const LoggedRelation& relation);
  void announce(std::uint32_t oid, const Router::Placement& placement, bool is_redefined,
                ChangeSink& sink);
  std::shared_ptr<const Layout> shared(Layout layout);

  Router& router_;
  std::string watermark_prefix_;
  bool flags_marked_writes_;
  Transcode transcode_;
  std::unordered_map<std::uint32_t, LoggedRelation> relations_;
  std::unordered_map<std::string, std::shared_ptr<const Layout>> layouts_;  // By their columns.
  std::vector<Cell> before_;
  std::vector<Cell> after_;
  std::vector<Cell> picked_;
  std::vector<std::string> before_buffers_;
  std::vector<std::string> after_buffers_;
  // By table: the relation in the last Provenance that the sink got.
  std::vector<std::uint32_t> announced_;
  std::uint64_t watermarks_ = 0;
  bool in_transaction_ = false;
  Transaction transaction_;
  bool awaits_origin_ = false;  // ChangeSink::begin() is held back until the origin is known.
  Lsn committed_ = 0;
};

}  // namespace rowtide::postgres
