#pragma once

#include "api/routes/chapter.h"

// What replies show of jobs.

namespace rowtide::api {

Schema job_schema();
Json job_view(const supervisor::Job& job);
// The job without its result.
Json job_summary_view(const supervisor::Job& job);

}  // namespace rowtide::api
