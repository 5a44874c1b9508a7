#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "connectors/postgres/bytes.h"
#include "connectors/postgres/source/position.h"
#include "sdk/source.h"

namespace rowtide::postgres {

// The protocol's times count microseconds from here.
inline constexpr std::chrono::sys_days postgres_epoch{std::chrono::year(2000) / 1 / 1};

// The log names the tables that hold rows. This tells which of the stream's tables they belong to.
class Router {
 public:
  struct Placement {
    std::size_t table = 0;   // Indexes the stream's tables.
    std::uint32_t root = 0;  // The relation that is that table itself.
    bool had_name = true;    // See Provenance.
    // For a child, which may have more: the names of the table's own columns.
    std::vector<std::string> columns;
  };

  struct Route {
    std::vector<Placement> placements;
    std::vector<std::size_t> doubted;  // See ChangeSink::doubt().
  };

  virtual ~Router() = default;

  // For a relation as the log has just described it, in that transaction.
  virtual Route route(std::uint32_t relation, const TableName& logged_name, const Layout& layout,
                      std::uint32_t transaction, Stop stop) = 0;
  // Whether these relations hold all the rows of the table that `root` is.
  virtual bool make_up(std::uint32_t root, std::span<const std::uint32_t> relations, Stop stop) = 0;
};

// Turns the messages of pgoutput, protocol version 1, into calls on a sink.
class PgoutputDecoder {
 public:
  // Logical messages with the prefix `watermark_prefix` are watermarks. Borrows `router`.
  PgoutputDecoder(Router& router, std::string watermark_prefix);

  // `lsn` is where the message is in the log, as its frame has it.
  void decode(std::string_view message, std::string_view lsn, ChangeSink& sink, Stop stop);

  // From now on it flags the transactions under Rowtide's replication origins.
  void flag_marked_writes() { flags_marked_writes_ = true; }

  // Returns the UTF-8 form of the server's bytes, which may lie in the buffer.
  using Transcode = std::function<std::string_view(std::string_view, std::string& buffer, Stop)>;
  // For a stream in another encoding.
  void transcode_with(Transcode transcode) { transcode_ = std::move(transcode); }

  bool in_transaction() const { return in_transaction_; }
  std::uint64_t watermarks() const { return watermarks_; }  // How many it has delivered.
  // Where the last commit record ended.
  Lsn committed() const { return committed_; }

 private:
  struct Destination {
    Router::Placement placement;
    std::shared_ptr<const Layout> layout;
    std::vector<std::size_t> columns;  // Of the logged row, if it does not take them all.
  };

  struct LoggedRelation {
    TableName name;
    std::shared_ptr<const Layout> layout;
    std::vector<Destination> destinations;
    bool is_routed = false;
    std::uint64_t routed_after = 0;  // A value of `watermarks_`.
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
  std::unordered_map<std::uint32_t, LoggedRelation> relations_;
  std::vector<std::shared_ptr<const Layout>> layouts_;
  std::vector<Cell> before_;
  std::vector<Cell> after_;
  std::vector<Cell> picked_;
  Transcode transcode_;
  std::vector<std::string> before_buffers_;
  std::vector<std::string> after_buffers_;
  std::vector<std::uint32_t> announced_;  // By table: the relation that its sink last heard of.
  std::uint64_t watermarks_ = 0;
  bool in_transaction_ = false;
  bool flags_marked_writes_ = false;
  Transaction transaction_;
  bool awaits_origin_ = false;  // The sink has yet to hear of `transaction_`.
  Lsn committed_ = 0;
};

}  // namespace rowtide::postgres
