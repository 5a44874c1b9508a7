#pragma once

#include <functional>
#include <vector>

#include "base/handle.h"
#include "config/load.h"
#include "hub/pipelines/allowances.h"

namespace rowtide::supervisor {

// Whether `value` is the text of a certificate or a key, given in place of its file's name.
bool is_upload(std::string_view value);

// Checks a document, and throws all that is wrong with it.
using Reader = std::function<PipelineConfig(const Element&, const LoadContext&)>;
PipelineConfig read_whole(const Element& document, const LoadContext& context);
// For a document that has only its source, or only targets.
PipelineConfig read_connections(const Element& document, const LoadContext& context);

// A pipeline's settings, with the uploaded files that they name.
struct Loaded {
  PipelineConfig config;
  std::vector<File> uploads;  // In memory only. `config` has their paths.
};

// The hub's machine, as far as pipelines that came over the API may use it.
struct LoadPolicy {
  // The value of one of the hub's variables. Throws if that is not allowed.
  std::optional<std::string> variable(const std::string& name) const;
  // Throws Error "config.not_allowed" among the others.
  Loaded load(const Element& document, const Reader& read = read_whole) const;

  LoadContext own;  // The connectors, and all of the environment.
  hub::Allowances allowances;
};

}  // namespace rowtide::supervisor
