#include "engine/pipeline/stopped_status.h"

#include <algorithm>

#include "engine/lane/entity_state.h"
#include "engine/pipeline/backlog_meter.h"
#include "engine/safety/approval.h"

namespace rowtide {

EntityStatus stopped_status(Store& store, const EntityRecord& record, JournalReader* journal) {
  EntityStatus status{.table = record.table,
                      .target = record.target,
                      .problem = open_questions(record),
                      .resync_reason = record.resync_reason,
                      .quarantined = store.quarantine(record.id).size()};
  status.reason = status.problem ? Hold::approval : Hold::starting;
  if (journal != nullptr && record.phase != EntityRecord::Phase::starting &&
      record.history == journal->history()) {
    const std::string stream = to_string(record.table);
    const auto [first, end] = journal->range(stream);
    if (first <= record.checkpoint && record.checkpoint <= end) {
      status.checkpoint = record.checkpoint;
      status.backlog = end - record.checkpoint;
    }
    if (status.backlog > 0 && !complete_history(record).empty()) {
      if (const auto oldest = first_commit_from(*journal, stream, record.checkpoint)) {
        const auto now = std::chrono::system_clock::now();
        status.lag = std::max(std::chrono::floor<std::chrono::milliseconds>(now - *oldest), {});
      }
    }
  }
  return status;
}

}  // namespace rowtide
