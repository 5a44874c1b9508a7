#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "api/routes/chapter.h"

// The parts that several routes' requests have in common, and how each is read.

namespace rowtide::api {

inline constexpr std::int64_t most_entities_named = 20'000;

// "entities". Where it may be left out, that means all.
Field selectors_field(hub::Presence presence = hub::Presence::optional);
// Also names them in the audit log.
supervisor::Selectors selectors_of(Call& call);
std::string describe(const supervisor::Selectors& selectors);

Field variables_field();
supervisor::Variables variables_of(const Json& body);

// "revision", in a query.
Field revision_field();
std::optional<std::uint64_t> revision_of(const Call& call);
// As ManagedPipeline::change(), but it refuses if the request names a revision that has passed.
void change_as_read(ManagedPipeline& pipeline, const Call& call, const ManagedPipeline::Edit& edit,
                    supervisor::Emptying emptying);

Field confirm_field();
supervisor::Emptying emptying_of(const Json& values);
// An operator starts and pauses, and deletes no rows. Throws a 403.
void require_right_to_empty(const Call& call);

// "offset" and "limit", in a query.
std::vector<Field> with_paging(std::vector<Field> query);
struct Page {
  std::size_t begin = 0;
  std::size_t end = 0;
};
Page page_of(const Call& call, std::size_t total);

// One table, and never a wildcard. Throws Error.
TableName table_named(const std::string& text);

}  // namespace rowtide::api
