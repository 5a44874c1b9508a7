#include "hub/pipelines/history.h"

#include <algorithm>
#include <utility>

namespace rowtide::supervisor {
namespace {

constexpr HistorySpan finest_span = history_spans.front();
constexpr std::chrono::seconds period_length = history_spans[1].interval;

hub::Time round_down(hub::Time time, std::chrono::seconds step) {
  return time - time.time_since_epoch() % step;
}

void merge_into(HistorySample& sum, const HistorySample& more) {
  sum.readings += more.readings;
  sum.per_second += (more.per_second - sum.per_second) * static_cast<double>(more.readings) /
                    static_cast<double>(sum.readings);
  sum.lag = std::max(sum.lag, more.lag);
  sum.journal_bytes = std::max(sum.journal_bytes, more.journal_bytes);
  sum.slot_bytes = std::max(sum.slot_bytes, more.slot_bytes);
}

// Merges it with the last of `samples` if both are in the same interval.
void append_sample(std::vector<HistorySample>& samples, HistorySample sample,
                   std::chrono::seconds interval) {
  sample.time = round_down(sample.time, interval);
  // A clock that was set back must not leave the samples out of order.
  if (!samples.empty() && sample.time <= samples.back().time) {
    merge_into(samples.back(), sample);
  } else {
    samples.push_back(sample);
  }
}

Json stored_sample(const HistorySample& sample) {
  return {sample.time.time_since_epoch().count(),
          sample.per_second,
          sample.lag ? Json(sample.lag->count()) : Json(),
          sample.journal_bytes,
          sample.slot_bytes ? Json(*sample.slot_bytes) : Json(),
          sample.readings};
}

HistorySample sample_in(const Json& stored) {
  HistorySample sample{.time = hub::Time(std::chrono::seconds(stored.at(0).get<std::int64_t>())),
                       .per_second = stored.at(1),
                       .journal_bytes = stored.at(3),
                       .readings = stored.at(5)};
  if (!stored.at(2).is_null()) sample.lag.emplace(stored.at(2).get<std::int64_t>());
  if (!stored.at(4).is_null()) sample.slot_bytes = stored.at(4).get<std::uint64_t>();
  return sample;
}

}  // namespace

History::History(hub::HubStore& store, const std::string& pipeline)
    : store_(store), collection_("history/" + pipeline) {}

void History::resume() {
  std::map<hub::Time, Period> periods;
  for (const auto& [key, text] : store_.list(collection_)) {
    const Json stored = Json::parse(text);
    Period& period = periods[hub::time_of(key)];
    period.summary = sample_in(stored.at("summary"));
    for (const Json& sample : stored.at("samples")) period.samples.push_back(sample_in(sample));
  }
  const Lock lock(mutex_);
  periods_ = std::move(periods);
  is_recording_ = true;
}

void History::halt() {
  const Lock lock(mutex_);
  is_recording_ = false;
  unsaved_.clear();
}

void History::forget() {
  halt();
  store_.clear(collection_);
}

void History::add(const HistorySample& reading) {
  const Lock lock(mutex_);
  if (!is_recording_) return;
  const hub::Time start = round_down(reading.time, period_length);
  const auto [found, is_new] = periods_.try_emplace(start, Period{reading});
  Period& period = found->second;
  if (!is_new) merge_into(period.summary, reading);
  append_sample(period.samples, reading, finest_span.interval);
  unsaved_.insert(start);
  if (is_new) thin(reading.time);
}

void History::thin(hub::Time now) {
  for (auto& [start, period] : periods_) {
    if (period.samples.empty() || start + period_length > now - finest_span.length) continue;
    period.samples = std::vector<HistorySample>();
    unsaved_.insert(start);
  }
  while (periods_.begin()->first < now - history_spans.back().length) {
    unsaved_.insert(periods_.extract(periods_.begin()).key());
  }
}

bool History::has_unsaved() const {
  const Lock lock(mutex_);
  return !unsaved_.empty();
}

// The periods are read inside the transaction, so that nothing is written after forget(). If the
// write fails, the present period is saved next time, and resume() finds those left to thin.
void History::save() {
  store_.transaction([this] {
    std::map<hub::Time, std::optional<Period>> changed;
    Lock lock(mutex_);
    for (const hub::Time start : std::exchange(unsaved_, {})) {
      changed[start] = periods_.contains(start) ? std::optional(periods_.at(start)) : std::nullopt;
    }
    lock.unlock();
    for (const auto& [start, period] : changed) {
      if (!period) {
        store_.remove(collection_, hub::to_text(start));
        continue;
      }
      Json stored = {{"summary", stored_sample(period->summary)}, {"samples", Json::array()}};
      for (const HistorySample& one : period->samples) {
        stored["samples"].push_back(stored_sample(one));
      }
      store_.put(collection_, hub::to_text(start), hub::to_line(stored));
    }
  });
}

std::vector<HistorySample> History::samples(const HistorySpan& span, hub::Time now) const {
  std::vector<HistorySample> found;
  const auto take = [&](const HistorySample& sample) {
    if (sample.time > now - span.length) append_sample(found, sample, span.interval);
  };
  const Lock lock(mutex_);
  for (const auto& [start, period] : periods_) {
    if (span.interval < period_length) {
      std::ranges::for_each(period.samples, take);
    } else {
      take(period.summary);
    }
  }
  return found;
}

}  // namespace rowtide::supervisor
