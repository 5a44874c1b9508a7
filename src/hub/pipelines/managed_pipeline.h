#pragma once

#include <functional>
#include <utility>

#include "hub/pipelines/pipeline_editor.h"
#include "hub/pipelines/pipeline_host.h"
#include "hub/pipelines/pipeline_view.h"
#include "hub/pipelines/scheduled_jobs.h"
#include "hub/pipelines/stored_pipeline.h"

namespace rowtide::supervisor {

// One of a hub's pipelines, in its four parts. It runs nothing until `host.restart()` or
// `editor.replace()`. Each part is safe to call from several threads.
struct ManagedPipeline {
  ManagedPipeline(PipelineSpec spec, hub::Hub& hub, LoadContext context)
      : stored(std::move(spec), hub, std::move(context), view),
        editor(stored, host),
        host(stored, view, hub, std::bind_front(perform_schedule, std::ref(*this))) {}

  PipelineView view;
  StoredPipeline stored;
  PipelineEditor editor;
  PipelineHost host;  // Declared last, because its threads use the other parts until it ends.
};

}  // namespace rowtide::supervisor
