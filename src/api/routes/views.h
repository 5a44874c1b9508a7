#pragma once

#include "api/routes/chapter.h"

// What replies show of pipelines and entities. Each view stands beside its schema.

namespace rowtide::api {

Schema entity_schema();
std::string entity_text(const EntityMetrics& entity);

Schema summary_schema();
// The part of the summary that needs no hub.
Json metrics_view(const Metrics& metrics);
Json summary_view(const ManagedPipeline& pipeline, const Metrics& metrics);

// The summary with its entities.
Schema status_schema();
Reply status_reply(ManagedPipeline& pipeline);

// In milliseconds, or null if it is unknown.
Json lag_view(Lag lag);

// A 64-bit number travels as text, because JavaScript would round it.
Json count_view(std::optional<std::uint64_t> count);
// Does that to every unsigned number in `value`.
void write_counts_as_text(Json& value);

}  // namespace rowtide::api
