#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "api/routes/chapter.h"
#include "engine/pipeline/preflight.h"

// The parts that several routes' requests have in common, and how each is read.

namespace rowtide::api {

inline constexpr std::int64_t most_entities_named = 20'000;

// "entities". Where it may be left out, that means all.
Field selectors_field(Presence presence = Presence::optional);
// Also notes the selectors for the audit log.
supervisor::Selectors selectors_of(Call& call);
std::string describe(const supervisor::Selectors& selectors);

Field variables_field();
supervisor::Variables variables_of(const Json& body);

// "revision", in a query.
Field revision_field();
std::optional<std::uint64_t> revision_of(const Call& call);
// As PipelineEditor::change(), but refuses if the request names an outdated revision.
void change_as_read(ManagedPipeline& pipeline, const Call& call, const supervisor::Edit& edit,
                    supervisor::Emptying emptying);

// By "copy_only" in a body.
Purpose purpose_of(const Call& call);

Field confirm_field();
supervisor::Emptying emptying_of(const Json& values);
// Throws a 403 for an operator, who may start and pause entities but not delete rows.
void require_right_to_empty(const Call& call);

// "offset" and "limit", in a query.
std::vector<Field> with_paging(std::vector<Field> query);
// The indexes of a list that a request asks for.
struct Page {
  std::size_t begin = 0;
  std::size_t end = 0;
};
Page page_of(const Call& call, std::size_t total);

// One table, and never a wildcard. Throws Error.
TableName table_named(const std::string& text);

}  // namespace rowtide::api
