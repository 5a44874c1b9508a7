#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "connectors/redshift/session.h"
#include "connectors/redshift/statements.h"

namespace rowtide::redshift {

// Keeps one table's text columns wide enough for what is written to them. Borrows all that it is
// given, and notes each new width in `table`.
class Widener {
 public:
  Widener(WriteSession& session, Warehouse& warehouse, Destination& table)
      : session_(session), warehouse_(warehouse), table_(table) {}

  // `longest` has the most bytes that `batch` puts in each field. Throws UnfitRows for values that
  // a column cannot be made to hold, and TransactionLost if it had to undo an atomic session's
  // writes, because ALTER COLUMN cannot be part of a transaction.
  void make_room(const WriteBatch& batch, std::span<const std::size_t> longest, Stop stop);

 private:
  std::vector<std::size_t> too_narrow(std::span<const std::size_t> longest) const;
  void note_widths(const std::optional<CatalogTable>& found);
  bool may_widen(std::size_t column) const;
  void widen(Connection& connection, std::size_t column, std::size_t bytes, Stop stop);

  WriteSession& session_;
  Warehouse& warehouse_;
  Destination& table_;
  // Why the server would not widen a column. It is asked again after the session's next commit.
  std::map<std::size_t, std::string> obstacles_;
  std::uint64_t obstacles_at_ = 0;
};

}  // namespace rowtide::redshift
