#pragma once

#include <optional>
#include <utility>

#include "base/read_ahead.h"
#include "engine/capture/capture_client.h"
#include "engine/entity.h"
#include "engine/safety/recognition.h"

namespace rowtide {

// Lets one target's lanes share the questions that each would ask the servers, where a thousand
// open or catch up at once. Safe to call from several threads.
class Lookahead {
 public:
  // What a lane reads before it opens its tables.
  struct Opening {
    Ends ends;
    std::optional<TableSchema> source;
    // Absent if the target was not asked. It holds nothing if there is no such table.
    std::optional<std::optional<TargetTable>> target;
  };
  // What a lane needs in order to show that it has caught up.
  struct CatchingUp {
    std::optional<TableSchema> source;
    CaptureClient::WatermarkId watermark = 0;
  };
  using OpeningTicket = ReadAhead<std::pair<TableName, TableName>, Opening>::Ticket;
  using CatchingUpTicket = ReadAhead<TableName, CatchingUp>::Ticket;

  // Both are null where nothing would be gained. See ReadAhead.
  OpeningTicket expect_opening(const Entity& entity);
  CatchingUpTicket expect_catching_up(const Entity& entity);

  std::optional<Opening> redeem(const OpeningTicket& ticket, const Entity& entity, Stop stop);
  std::optional<CatchingUp> redeem(const CatchingUpTicket& ticket, const Entity& entity,
                                   CaptureClient& capture, Stop stop);

 private:
  ReadAhead<std::pair<TableName, TableName>, Opening> openings_;
  ReadAhead<TableName, CatchingUp> catch_ups_;
};

}  // namespace rowtide
