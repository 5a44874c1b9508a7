#include "engine/lane/lookahead.h"

#include <ranges>

namespace rowtide {

namespace {

// Takes a table's description out of `tables`. A second lane of that table gets none.
template <typename Table>
std::optional<Table> take(std::map<TableName, Table>& tables, const TableName& name) {
  auto found = tables.extract(name);
  return found ? std::optional(std::move(found.mapped())) : std::nullopt;
}

}  // namespace

// Another entity may make or alter a shared table between the read and its use.
Lookahead::OpeningTicket Lookahead::expect_opening(const Entity& entity) {
  if (!entity.source->traits().describes_in_bulk || entity.shares_table || entity.clash)
    return nullptr;
  return openings_.expect({entity.config.table, entity.to});
}

Lookahead::CatchingUpTicket Lookahead::expect_catching_up(const Entity& entity) {
  const SourceTraits traits = entity.source->traits();
  return traits.describes_in_bulk && traits.has_one_log ? catch_ups_.expect(entity.config.table)
                                                        : nullptr;
}

std::optional<Lookahead::Opening> Lookahead::redeem(const OpeningTicket& ticket,
                                                    const Entity& entity, Stop stop) {
  if (!ticket) return std::nullopt;
  const auto read = [&](const std::vector<std::pair<TableName, TableName>>& names) {
    const Ends ends = identify_ends(entity, stop);
    const auto froms = std::views::keys(names);
    const auto tos = std::views::values(names);
    auto sources = by_table_name(
        entity.source->catalog().describe(std::vector(froms.begin(), froms.end()), stop));
    const bool asks_target = entity.target->traits().describes_in_bulk;
    std::map<TableName, TargetTable> targets;
    if (asks_target)
      targets = entity.target->catalog().describe(std::vector(tos.begin(), tos.end()), stop);

    std::vector<Opening> openings;
    for (const auto& [from, to] : names) {
      Opening& opening = openings.emplace_back(ends, take(sources, from));
      if (asks_target) opening.target.emplace(take(targets, to));
    }
    return openings;
  };
  return openings_.redeem(ticket, read, stop);
}

std::optional<Lookahead::CatchingUp> Lookahead::redeem(const CatchingUpTicket& ticket,
                                                       const Entity& entity, CaptureClient& capture,
                                                       Stop stop) {
  if (!ticket) return std::nullopt;
  const auto read = [&](const std::vector<TableName>& names) {
    const CaptureClient::WatermarkId watermark = capture.issue_watermark(names.front(), stop);
    auto sources = by_table_name(entity.source->catalog().describe(names, stop));
    std::vector<CatchingUp> all;
    all.reserve(names.size());
    for (const TableName& name : names) all.push_back({take(sources, name), watermark});
    return all;
  };
  return catch_ups_.redeem(ticket, read, stop);
}

}  // namespace rowtide
