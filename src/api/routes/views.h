#pragma once

#include "api/routes/chapter.h"

// What replies show of pipelines, entities and jobs. Each view stands beside its schema.

namespace rowtide::api {

Schema entity_schema();
std::string entity_text(const EntityMetrics& entity);

Schema summary_schema();
Json summary_view(const ManagedPipeline& pipeline, const Metrics& metrics);

// The summary with its entities.
Schema status_schema();
Reply status_reply(ManagedPipeline& pipeline);

Schema job_schema();
Json job_view(const supervisor::Job& job);
// The job without its result.
Json job_summary_view(const supervisor::Job& job);

// What a change would do to the entities that were checked.
Schema preview_schema();
Json preview_view(const Preflight& preflight);

Schema checks_schema();
// `checks` are from supervisor::add_checks().
Json checks_view(Json checks);

// A 64-bit number travels as text, because JavaScript would round it.
Json count_view(std::optional<std::uint64_t> count);

}  // namespace rowtide::api
