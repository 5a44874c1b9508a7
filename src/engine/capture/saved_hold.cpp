#include "engine/capture/saved_hold.h"

namespace rowtide {

LogHold saved_hold(Store& store, Journal* journal) {
  const std::optional<PipelineRecord> record = store.pipeline();
  if (!record) return {};
  const auto tail = journal != nullptr ? journal->tail() : std::nullopt;
  return {record->log_hold, tail ? std::optional(tail->position) : std::nullopt};
}

void save_hold(Store& store, const std::string& name) {
  PipelineRecord record = store.pipeline().value_or(PipelineRecord());
  record.log_hold = name;
  store.save_pipeline(record);
}

}  // namespace rowtide
