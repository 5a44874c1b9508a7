#include "api/routes/inputs.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>

#include "config/load.h"

namespace rowtide::api {

Field selectors_field(Presence presence) {
  using namespace schema;
  const Schema selector =
      object({optional("table", string(1), "A source table, named as in SQL, or `schema.*`."),
              optional("target", string(1))})
          .named("Selector");
  const bool is_optional = presence == Presence::optional;
  return {"entities", array(selector, 1, most_entities_named),
          is_optional ? "Those that match any of these. The default is all."
                      : "Those that match any of these.",
          presence};
}

supervisor::Selectors selectors_of(Call& call) {
  supervisor::Selectors selectors;
  for (const Json& one : call.body.value("entities", Json::array())) {
    const std::string table = one.value("table", "");
    selectors.push_back(
        {table.empty() ? TableName() : parse_table_name(table), one.value("target", "")});
  }
  call.detail = describe(selectors);
  return selectors;
}

std::string describe(const supervisor::Selectors& selectors) {
  constexpr std::size_t most_named = 10;
  const std::span named = std::span(selectors).first(std::min(selectors.size(), most_named));
  const auto write = [](std::string* out, const EntityKey& one) { *out += supervisor::label(one); };
  if (named.empty()) return "all";
  const std::size_t others = selectors.size() - named.size();
  return absl::StrJoin(named, ", ", write) +
         (others > 0 ? fmt::format(" and {} more", others) : "");
}

Field variables_field() {
  return schema::optional("variables", schema::map(schema::string()),
                          "Values for the ${NAME}s in what is sent.");
}

supervisor::Variables variables_of(const Json& body) {
  return body.contains("variables") ? body.at("variables").get<supervisor::Variables>()
                                    : supervisor::Variables();
}

Field revision_field() {
  return schema::optional("revision", schema::integer(),
                          "The pipeline's, as it was read. Refuses if it has another by now.");
}

std::optional<std::uint64_t> revision_of(const Call& call) {
  if (!call.query.contains("revision")) return std::nullopt;
  return call.query.at("revision").get<std::uint64_t>();
}

void change_as_read(ManagedPipeline& pipeline, const Call& call, const supervisor::Edit& edit,
                    supervisor::Emptying emptying) {
  const auto checked = [&](Draft& draft) {
    require_revision(draft.spec(), revision_of(call));
    edit(draft);
  };
  pipeline.editor.change(checked, emptying, call.stop);
}

Purpose purpose_of(const Call& call) {
  return call.body.value("copy_only", false) ? Purpose::copy_only : Purpose::follow;
}

Field confirm_field() {
  return schema::optional("confirm_empty", schema::boolean(),
                          "Must be true if the request would empty a target table.");
}

supervisor::Emptying emptying_of(const Json& values) {
  using enum supervisor::Emptying;
  return values.value("confirm_empty", false) ? confirmed : unconfirmed;
}

void require_right_to_empty(const Call& call) {
  if (call.caller.role >= Role::editor) return;
  throw http::Refusal(403, {.code = "entity.emptying_needs_editor",
                            .summary = "Only an editor or an admin may empty a target table.",
                            .fix = "Merge instead, or ask one."});
}

std::vector<Field> with_paging(std::vector<Field> query) {
  using namespace schema;
  query.push_back(optional("offset", integer(), "How many to skip."));
  query.push_back(optional("limit", integer(1, 10'000), "How many to give. The default is 500."));
  return query;
}

Page page_of(const Call& call, std::size_t total) {
  const std::size_t begin = std::min(call.query.value("offset", std::size_t{0}), total);
  return {begin, std::min(begin + call.query.value("limit", std::size_t{500}), total)};
}

TableName table_named(const std::string& text) {
  TableName table = parse_table_name(text);
  if (table.name.empty()) {
    refuse_config("config.bad_table_name", "A wildcard stands where one table belongs.",
                  "Name the table as schema.name.");
  }
  return table;
}

}  // namespace rowtide::api
