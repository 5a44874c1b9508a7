#pragma once

#include <chrono>
#include <limits>
#include <optional>
#include <string_view>
#include <vector>

#include "engine/events/event_applier.h"
#include "engine/lane/lane_context.h"
#include "engine/mirror/conflicts.h"
#include "engine/mirror/existing_keys.h"
#include "engine/mirror/row_writer.h"

namespace rowtide {

// An EntityRecord::unsettled_until that will be the journal's end, once capture has reached now.
inline constexpr Offset until_caught_up = std::numeric_limits<Offset>::max();

// Applies one entity's journal: read, fold, deliver, checkpoint. Events are not folded.
class JournalConsumer {
 public:
  // A moment on the source, and where it turned out to be in the journal.
  struct Watermark {
    CaptureClient::WatermarkId id = 0;
    std::optional<Offset> offset;
  };

  JournalConsumer(OpenTable& table, EntityRecord& record, const LaneContext& context, Stop stop);

  // Applies what has gathered, up to one batch. Returns false if there was nothing.
  // Throws SchemaChanged and NeedsResync.
  bool apply_batch(Stop stop);
  // What is left of the target's least interval since the last batch.
  std::chrono::milliseconds time_to_gather() const;

  Watermark issue_watermark(Stop stop) {
    return {context_.capture.issue_watermark(record_.table, stop)};
  }
  // Whether all that was committed before the watermark was raised has been applied.
  bool has_reached(Watermark& watermark) const;

  // Tries the rows again that clashed with others, and under `on_bad_row: stop` throws RowRefused
  // for one that still does. Call it when caught up.
  void settle_conflicts(Stop stop);

 private:
  struct Batch {
    Arena arena;
    std::vector<std::string_view> entries;
    std::size_t changes = 0;
    std::size_t weight = 0;  // Its bytes once it is unpacked.
  };

  std::optional<Offset> locate(Watermark& watermark) const;
  void locate_settling_point(Stop stop);
  void drop_settled_doubt();
  Fold::Mode fold_mode() const;
  Batch read_batch(std::size_t most_weight);
  // Both return the batch's last transaction. The first takes marked writes out of its count.
  std::optional<Transaction> deliver_rows(Batch& batch, MemoryBudget::Grant& grant, Stop stop);
  std::optional<Transaction> deliver_events(const Batch& batch, Stop stop);
  void heed_parts(const Fold::Parts& parts, Stop stop);
  void guard_inserts(Fold& fold, Offset batch_end, Stop stop);

  OpenTable& table_;
  EntityRecord& record_;
  const LaneContext& context_;
  const std::string stream_;
  std::optional<RowWriter> row_writer_;  // One of these two.
  std::optional<EventApplier> event_applier_;
  std::optional<Conflicts> conflicts_;           // Uses `row_writer_`.
  std::optional<Watermark> settling_watermark_;  // Is to become `unsettled_until`.
  std::chrono::steady_clock::time_point gathers_until_;
};

// Saves that an entity of events is to send its table again. It keeps its place in the journal,
// because no sweep could make good a delete that consumers have missed.
void plan_resend(EntityRecord& record, const std::string& reason, Store& store);

// As JournalReader::read() on the record's table. Throws NeedsResync if the journal is damaged.
void read_journal(const EntityRecord& record, const LaneContext& context, Offset from,
                  const JournalReader::Visitor& visit);

// Why the journal does not continue from the record's checkpoint, or nothing if it does.
std::string find_gap(const EntityRecord& record, const LaneContext& context);

}  // namespace rowtide
