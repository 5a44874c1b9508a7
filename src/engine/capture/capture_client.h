#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/problem.h"
#include "base/stop.h"
#include "model/table_name.h"

namespace rowtide {

// Capture, as a lane sees it. Safe to call from several threads.
class CaptureClient {
 public:
  // Identifies a watermark: a point in the source's log that was made for one table.
  using WatermarkId = std::uint64_t;

  virtual ~CaptureClient() = default;

  // Makes the source's log carry the pipeline's tables.
  //
  // From now on that includes the inserts of `reloaded`, if it can carry no more of that table.
  virtual void publish(const std::optional<TableName>& reloaded, Stop stop) = 0;
  // Records that a lane has opened the version of the table with this digest (see digest_of()), to
  // which its TableSchema::edits are added. A version may come and go between two polls of the
  // catalog, so the next poll compares with this one too.
  virtual void note_opened(const TableName& table, const std::string& digest, Stop stop) = 0;
  // Returns once capture has opened the log, which shows that no other process reads it. Until then
  // a copy of this state may be running elsewhere, and applying this journal could overwrite newer
  // rows. Throws problem().
  virtual void wait_until_sole_reader(Stop stop) = 0;

  // The watermark has passed once the table's changes that were committed before this call are in
  // the journal, or lost in a gap.
  virtual WatermarkId issue_watermark(const TableName& table, Stop stop) = 0;
  virtual bool has_passed(WatermarkId watermark) const = 0;
  // Waits until the watermark has passed. Throws problem() if capture fails first.
  virtual void wait_for(WatermarkId watermark, Stop stop) = 0;

  // Why changes are not arriving, if they are not.
  virtual std::optional<Problem> problem() const = 0;
  // Why the journal's history last began anew, if this capture saw it.
  virtual std::string gap_reason() const = 0;
};

}  // namespace rowtide
