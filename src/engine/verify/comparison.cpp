#include "engine/verify/comparison.h"

#include <algorithm>
#include <set>
#include <utility>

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
constexpr int most_read_backs = 5;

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
    differences_.quarantined = lane_table_->status.read().quarantined;
    if (mode_ == CompareMode::repair && !spares_listed_rows() && !has_undeleted_ &&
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
    differences_.quarantined = lane_table_->status.read().quarantined;
    if (mode_ == CompareMode::report || differences_.remaining() == 0) return differences_;
    if (!lane_table_->is_followed) {
      throw Error({.code = "verify.cannot_repair",
                   .summary = "A table with no key can be repaired only by copying it again.",
                   .fix = "Run `rowtide resync`, or `rowtide run --until copied`."});
    }
    reload(when_caught_up_, {"a repair found differences", Sweep::requested});
    differences_.was_reloaded = true;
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
    look_again(stop, [&](const auto& findings, const auto& written, Stop lane_stop) {
      settle_extras(lane_stop);
      settle_findings(findings, written, lane_stop);
    });
    for (int round = 0; round < most_read_backs && !addresses_.empty(); ++round) {
      look_again(stop, [&](const auto& findings, const auto& written, Stop) {
        count_repaired(findings, written);
      });
    }
    extras_ = Rows();
    keep_mismatches({});
  }

  // Reads the rows of `addresses_` on both sides. Then it calls `judge` in the lane, with their
  // findings and with whether the lane has written each since just before that read.
  void look_again(Stop stop, const auto& judge) {
    WriteLog::Moment before_look = 0;
    std::vector<std::uint64_t> transactions;
    in_lane([&](Stop) {
      before_look = writes_->now();
      transactions = lane_table_->recent_transactions;
    });
    const std::vector<Finding> findings =
        recheck(*table_, *reader_, addresses_, keys_, transactions, stop);
    in_lane([&](Stop lane_stop) {
      judge(findings, writes_->written(addresses_, before_look), lane_stop);
    });
  }

  void keep_mismatches(const std::vector<std::size_t>& indexes) {
    Rows addresses;
    Rows keys(keys_.width());
    for (const std::size_t index : indexes) {
      addresses.append_copy(addresses_[index]);
      keys.append_copy(keys_[index]);
    }
    addresses_ = std::move(addresses);
    keys_ = std::move(keys);
  }

  // A write that the target accepted may still have done nothing, as when a trigger cancels it. A
  // row that has been changing meanwhile stays for another look.
  void count_repaired(const std::vector<Finding>& findings, const std::vector<bool>& written) {
    std::vector<std::size_t> changing;
    for (std::size_t index = 0; index < findings.size(); ++index) {
      if (!findings[index].differs()) {
        note_repaired(table_->mapper.describe_key(keys_[index]));
      } else if (written[index]) {
        changing.push_back(index);
      }
    }
    keep_mismatches(changing);
  }

  void note_repaired(const std::string& key) {
    ++differences_.repaired;
    for (Differences::Sample& sample : differences_.samples)
      sample.is_repaired |= sample.key == key;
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
    std::set<std::string, std::less<>> left;
    const auto note_left = [&](const Rows& addresses) {
      for (const Row address : addresses) left.emplace(address[0].value());
    };
    reader_->fetch(confirmed, Reader::Detail::addresses, table_->entity.config.copy.batch,
                   note_left, stop);
    has_undeleted_ |= !left.empty();
    for (const Row address : confirmed) {
      if (!left.contains(address[0].value())) note_repaired(reader_->describe(address[0].value()));
    }
  }

  // Leaves in `addresses_` the rows that it has written.
  void settle_findings(const std::vector<Finding>& findings, const std::vector<bool>& written,
                       Stop stop) {
    std::vector<std::size_t> to_write;
    for (std::size_t index = 0; index < findings.size(); ++index) {
      const Finding& finding = findings[index];
      if (written[index] || !finding.differs()) continue;
      if (mode_ == CompareMode::repair) to_write.push_back(index);
      const SampleKind kind = finding.on_target == 0   ? SampleKind::missing
                              : finding.on_source == 0 ? SampleKind::extra
                                                       : SampleKind::different;
      report({kind, table_->mapper.describe_key(keys_[index]), finding.columns});
    }
    keep_mismatches(to_write);
    if (keys_.empty()) return;
    open_row_writer(stop).refresh(keys_, lane_table_->recent_transactions, stop);
    differences_.refused += table_->quarantine.count_of(keys_);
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
  bool has_undeleted_ = false;
  Differences differences_;
};

Differences compare_until_sure(CompareMode mode, const WhenCaughtUp& when_caught_up,
                               const std::filesystem::path& scratch, Stop stop) {
  for (int attempt = 0; attempt < most_attempts; ++attempt) {
    const std::optional<Differences> found = compare_once(mode, when_caught_up, scratch, stop);
    if (!found) continue;
    // The differences may be edits that the lane has yet to learn of.
    if (found->remaining() == 0 || found->was_reloaded || !found->may_be_edits ||
        !reload_if_edited(when_caught_up, stop)) {
      return *found;
    }
  }
  throw Error({.code = "verify.interrupted",
               .summary = "The table was truncated, altered or in error each time it was compared.",
               .fix = "Try again when it is quieter.",
               .retry = Retry::with_backoff});
}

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
  Differences found = compare_until_sure(mode, when_caught_up, scratch, stop);
  if (!found.was_reloaded) return found;
  // Rows with no key cannot be read back one by one.
  const Differences after = compare_until_sure(CompareMode::report, when_caught_up, scratch, stop);
  found.missing = std::max(found.missing, after.missing);
  found.extra = std::max(found.extra, after.extra);
  found.repaired = found.missing + found.extra - after.remaining();
  found.quarantined = after.quarantined;
  found.refused = std::min(after.missing, after.quarantined);
  return found;
}

}  // namespace rowtide
