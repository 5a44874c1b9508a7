#include "connectors/cassandra/batches.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "clients/cql/wire.h"

namespace rowtide::cassandra {
namespace {

// How many of the first mutations make a batch. At least one does.
std::size_t batch_length(std::span<const Mutation> sorted, const BatchRules& rules) {
  std::size_t bytes = measured_size(sorted.front().binding);
  std::size_t partitions = 1;
  std::size_t length = 1;
  for (; length < std::min(sorted.size(), rules.rows); ++length) {
    const Mutation& next = sorted[length];
    bytes += measured_size(next.binding);
    if (next.token != sorted[length - 1].token) ++partitions;
    if (next.replicas != sorted.front().replicas) break;
    if (bytes > rules.bytes || partitions > rules.partitions) break;
  }
  return length;
}

}  // namespace

BatchRules batch_rules(const Settings& table_settings) {
  const auto limit = [&](std::string_view name) {
    return static_cast<std::size_t>(table_settings.integer(name));
  };
  const bool logged = table_settings.text("batch.type") == "logged";
  return {.logged = logged,
          .bytes = limit("batch.size"),
          .rows = limit("batch.rows"),
          .partitions = logged ? limit("batch.rows") : limit("batch.partitions")};
}

std::size_t measured_size(cql::Binding binding) {
  constexpr std::size_t per_row = 64;
  constexpr std::size_t per_value = 16;  // Besides the length that a binding gives it.
  return per_row + binding.size() + per_value * cql::Cursor(binding).number<std::uint16_t>();
}

Batches::Batches(std::vector<Mutation> mutations, const BatchRules& rules) {
  std::ranges::sort(mutations, {},
                    [](const Mutation& one) { return std::pair(one.replicas, one.token); });
  bindings_.reserve(mutations.size());
  for (const Mutation& mutation : mutations) bindings_.push_back(mutation.binding);

  std::vector<std::vector<cql::Call>> turns;
  for (std::size_t first = 0, turn = 0; first < mutations.size(); ++turn) {
    if (first > 0 && mutations[first].replicas != mutations[first - 1].replicas) turn = 0;
    if (turn == turns.size()) turns.emplace_back();
    const std::size_t length = batch_length(std::span(mutations).subspan(first), rules);
    turns[turn].push_back({std::span(bindings_).subspan(first, length), mutations[first].token});
    first += length;
  }
  for (const std::vector<cql::Call>& turn : turns)
    calls_.insert(calls_.end(), turn.begin(), turn.end());
}

}  // namespace rowtide::cassandra
