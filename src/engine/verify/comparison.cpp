#include "engine/verify/comparison.h"

#include <algorithm>

#include "base/threads.h"
#include "engine/mirror/row_writer.h"
#include "engine/reload/hidden_edits.h"
#include "engine/schema/table_plan.h"
#include "engine/verify/digest_join.h"
#include "engine/verify/multiset_join.h"
#include "engine/verify/recheck.h"
#include "engine/verify/write_log.h"
#include "sdk/source.h"

namespace rowtide {
namespace {

using SampleKind = Differences::Sample::Kind;

constexpr std::size_t mismatches_per_round = 10'000;
constexpr int most_attempts = 4;

// The table has been truncated or reopened, so the scan says nothing about it any more.
class ScanOutdated : public std::exception {};

// Scans both tables once, and then rechecks the rows that did not match, in batches.
class Comparison {
 public:
  Comparison(CompareMode mode, const WhenCaughtUp& when_caught_up, std::filesystem::path scratch)
      : mode_(mode), when_caught_up_(when_caught_up), scratch_(std::move(scratch)) {}

  Differences run(Stop stop) {
    when_caught_up_([this](const std::shared_ptr<OpenTable>& table, Stop lane_stop) {
      require_own_rows(table->entity, table->mapping.target);
      lane_table_ = table;
      table_ = table->with_exposed_columns ? table->with_exposed_columns : table;
      if (table->entity.keeps_rows() && table->mapping.target.key.empty()) {
        whole_rows_ = std::make_shared<MultisetJoin>(*table_, scratch_, lane_stop);
        return table->watch(whole_rows_);
      }
      writes_ = std::make_shared<WriteLog>(open_reader(lane_stop), scratch_);
      table->watch(writes_);
    });
    differences_.may_be_edits = lane_table_->schema.hides_edits && lane_table_->is_followed;
    if (whole_rows_) return compare_whole_rows(stop);
    // The lane may have written a row whose commit still waits for a standby. The scan of the
    // source would miss it, and it would be deleted as an extra one.
    if (mode_ != CompareMode::report) table_->wait_for_writers(stop);
    DigestJoin digests(scratch_);
    scan(digests, stop);

    reader_ = open_reader(stop);
    keys_ = Rows(table_->mapping.selection.key.size());
    digests.mismatches([&](std::string_view address, std::string_view source_key) {
      if (source_key.empty()) {
        extras_.push_copy(Cell(address));
      } else {
        addresses_.push_copy(Cell(address));
        Unpacker(keys_.arena().keep(source_key)).row(keys_);
      }
      if (extras_.size() + addresses_.size() >= mismatches_per_round) settle(stop);
    });
    settle(stop);
    if (mode_ == CompareMode::repair && !spares_listed_rows() &&
        lane_table_->ownership.state() != Ownership::State::own) {
      in_lane([this](Stop) { lane_table_->ownership.settle(Ownership::State::own); });
    }
    return differences_;
  }

 private:
  // With no key, a row that differs is one that is missing and one that is extra.
  Differences compare_whole_rows(Stop stop) {
    whole_rows_->scan(stop);
    in_lane([](Stop) {});
    const MultisetJoin::Counts counts = whole_rows_->counts();
    differences_.rows = counts.source;
    differences_.missing = counts.missing;
    differences_.extra = counts.extra;
    if (mode_ == CompareMode::report || differences_.remaining() == 0) return differences_;
    if (!lane_table_->is_followed) {
      throw Error({.code = "verify.cannot_repair",
                   .summary = "A table with no key can be repaired only by copying it again.",
                   .fix = "Run `rowtide resync`, or `rowtide run --until copied`."});
    }
    reload(when_caught_up_, {"a repair found differences", Sweep::requested});
    std::uint64_t parked = 0;
    when_caught_up_([&](const auto& table, Stop) { parked = table->status.read().quarantined; });
    differences_.repaired = counts.extra + counts.missing - std::min(counts.missing, parked);
    return differences_;
  }

  std::unique_ptr<Reader> open_reader(Stop stop) const {
    if (table_->entity.keeps_rows()) return table_->open_reader(stop);
    const std::string& name = table_->mapping.target.table.name;
    throw Error({.code = "target.takes_events",
                 .summary = name + " holds events, so it has no rows to compare.",
                 .fix = "Run `rowtide resync` to send every row again."});
  }

  // The rows that an entity keeps of dropped partitions are no difference.
  bool spares_listed_rows() const {
    return lane_table_->entity.keeps_departed_rows() && lane_table_->ownership.has_foreign_rows();
  }

  // Runs `job` in the lane. Throws ScanOutdated if the table has been truncated or reopened.
  void in_lane(const std::function<void(Stop)>& job) {
    bool outdated = false;
    when_caught_up_([&](const std::shared_ptr<OpenTable>& table, Stop lane_stop) {
      outdated =
          table != lane_table_ || (writes_ ? writes_->was_emptied() : whole_rows_->was_emptied());
      if (!outdated) job(lane_stop);
    });
    if (outdated) throw ScanOutdated{};
  }

  void scan(DigestJoin& digests, Stop stop) {
    const auto snapshot =
        table_->entity.source->reader().open_snapshot(Consistency::per_chunk, stop);
    ThreadGroup sides(stop);
    sides.start([&](Stop side_stop) {
      open_reader(side_stop)->scan(
          Reader::Detail::rows, table_->entity.config.copy.batch,
          [&](const Rows& rows) { digests.find(rows); }, side_stop);
    });
    sides.start([&](Stop side_stop) { scan_rows(*snapshot, digests, side_stop); });
    sides.join();
  }

  void scan_rows(Snapshot& snapshot, DigestJoin& digests, Stop stop) {
    const auto reader = open_reader(stop);
    const auto enter = [&](const Rows& rows) {
      const Expected expected = expect_rows(*table_, *reader, rows, stop);
      digests.expect(expected.stored, expected.source_keys);
      differences_.rows += expected.source_keys.size() + expected.unfit_keys.size();
      for (const Row key : expected.unfit_keys) {
        report({SampleKind::missing, table_->mapper.describe_key(key)});
      }
    };
    const Selection& selection = table_->mapping.selection;
    for (const std::string& chunk : snapshot.split(selection.table, stop)) {
      snapshot.read(selection, chunk, table_->entity.config.copy.batch, enter, stop);
    }
  }

  // A mismatch is reported if the row still differs when it is read again, and the lane has not
  // written it since just before that read. An extra row has no source key to read again, so it is
  // reported if the lane has not written it since the scan began.
  void settle(Stop stop) {
    if (extras_.empty() && addresses_.empty()) return;
    WriteLog::Moment before_look = 0;
    std::vector<std::uint64_t> transactions;
    in_lane([&](Stop) {
      before_look = writes_->now();
      transactions = lane_table_->recent_transactions;
    });
    const std::vector<Finding> findings =
        recheck(*table_, *reader_, addresses_, keys_, transactions, stop);
    in_lane([&](Stop lane_stop) {
      settle_extras(lane_stop);
      settle_findings(findings, before_look, lane_stop);
    });
    extras_ = Rows();
    addresses_ = Rows();
    keys_ = Rows(keys_.width());
  }

  void settle_extras(Stop stop) {
    const std::vector<bool> written = writes_->written(extras_, 0);
    const std::vector<bool> kept = spares_listed_rows()
                                       ? lane_table_->ownership.are_foreign(extras_)
                                       : std::vector<bool>(extras_.size());
    Rows confirmed;
    for (std::size_t index = 0; index < extras_.size(); ++index) {
      if (written[index] || kept[index]) continue;
      confirmed.append(extras_[index]);
      report({SampleKind::extra, reader_->describe(extras_[index][0].value())});
    }
    if (mode_ == CompareMode::report || confirmed.empty()) return;
    open_row_writer(stop).erase(confirmed, stop);
    differences_.repaired += confirmed.size();
  }

  void settle_findings(const std::vector<Finding>& findings, WriteLog::Moment since, Stop stop) {
    const std::vector<bool> written = writes_->written(addresses_, since);
    Rows keys(keys_.width());
    for (std::size_t index = 0; index < findings.size(); ++index) {
      const Finding& finding = findings[index];
      if (written[index] || !finding.differs()) continue;
      keys.append(keys_[index]);
      const SampleKind kind = finding.on_target == 0   ? SampleKind::missing
                              : finding.on_source == 0 ? SampleKind::extra
                                                       : SampleKind::different;
      report({kind, table_->mapper.describe_key(keys_[index]), finding.columns});
    }
    if (mode_ != CompareMode::repair || keys.empty()) return;
    open_row_writer(stop).refresh(keys, lane_table_->recent_transactions, stop);
    differences_.repaired += keys.size() - table_->quarantine.count_of(keys);
  }

  RowWriter open_row_writer(Stop stop) const {
    const EntityConfig& config = table_->entity.config;
    return {*table_, config.changes.method, config.copy.batch, stop};
  }

  void report(Differences::Sample sample) {
    std::uint64_t& count = sample.kind == SampleKind::missing ? differences_.missing
                           : sample.kind == SampleKind::extra ? differences_.extra
                                                              : differences_.different;
    if (++count <= Differences::samples_per_kind) differences_.samples.push_back(std::move(sample));
  }

  const CompareMode mode_;
  const WhenCaughtUp& when_caught_up_;
  const std::filesystem::path scratch_;
  std::shared_ptr<OpenTable> lane_table_;
  // What the target should hold. It is `lane_table_` unless some columns are to be cleared.
  std::shared_ptr<OpenTable> table_;
  // One of these two is set.
  std::shared_ptr<WriteLog> writes_;
  std::shared_ptr<MultisetJoin> whole_rows_;
  std::unique_ptr<Reader> reader_;

  Rows extras_;     // Addresses that only the target's scan saw.
  Rows addresses_;  // The addresses of the other mismatches.
  Rows keys_;       // The source keys of `addresses_`.
  Differences differences_;
};

}  // namespace

std::optional<Differences> compare_once(CompareMode mode, const WhenCaughtUp& when_caught_up,
                                        const std::filesystem::path& scratch, Stop stop) {
  try {
    return Comparison(mode, when_caught_up, scratch).run(stop);
  } catch (const ScanOutdated&) {
    return std::nullopt;
  } catch (const StaleChunks&) {
    return std::nullopt;
  } catch (const NewColumns&) {
    return std::nullopt;
  }
}

Differences compare(CompareMode mode, const WhenCaughtUp& when_caught_up,
                    const std::filesystem::path& scratch, Stop stop) {
  for (int attempt = 0; attempt < most_attempts; ++attempt) {
    const std::optional<Differences> found = compare_once(mode, when_caught_up, scratch, stop);
    if (!found) continue;
    // The differences may be edits that the lane has yet to learn of.
    if (found->remaining() == 0 || !found->may_be_edits || !reload_if_edited(when_caught_up, stop))
      return *found;
  }
  throw Error({.code = "verify.interrupted",
               .summary = "The table was truncated, altered or in error each time it was compared.",
               .fix = "Try again when it is quieter.",
               .retry = Retry::with_backoff});
}

}  // namespace rowtide
