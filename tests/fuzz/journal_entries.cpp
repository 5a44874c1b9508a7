// Any bytes are a journal entry or are refused, and an entry that is written out again says the
// same.

#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

#include "engine/mirror/commit_times.h"
#include "fuzzing.h"
#include "state/journal/entry.h"

namespace rowtide {
namespace {

class Rewriter final : public EntryVisitor {
 public:
  static std::string rewritten(std::string_view entry) {
    Rewriter rewriter;
    read_entry(entry, rewriter);
    return rewriter.writer_.take_all(read_entry_header(entry).cut);
  }

 private:
  void layout(const Layout& layout) override { layout_ = std::make_shared<const Layout>(layout); }
  void transaction(const Transaction& transaction) override {
    writer_.commit();
    transaction_ = transaction;
    // Anyone who can write to the source can leave a note.
    require(CommitTimes(transaction.note).deleted().size() <= transaction.note.size());
  }
  void change(const Change& change) override {
    // The lanes index a change's cells by the layout before it.
    require(layout_ != nullptr);
    writer_.change(transaction_, layout_, change);
  }
  void provenance(const Provenance& provenance) override { writer_.provenance(provenance); }
  void doubt(std::string_view part) override { writer_.doubt(part); }
  void truncate() override { writer_.truncate(transaction_); }
  void truncate_part(std::string_view what) override { writer_.truncate_part(transaction_, what); }
  void invalidate(std::string_view reason) override { writer_.invalidate(reason); }
  void restart() override { writer_.restart(); }

  EntryWriter writer_;
  std::shared_ptr<const Layout> layout_;
  Transaction transaction_;
};

// Whether it ends a transaction follows from the writer's calls, and not from its records.
std::string_view records_of(std::string_view entry) {
  Unpacker in(entry);
  for (int field = 0; field < 4; ++field) in.number();
  return in.rest();
}

}  // namespace

void fuzz(Input& input) {
  const std::string_view entry = input.rest();
  accepts<std::out_of_range>([&] { read_first_commit(entry); });
  std::string once;
  if (!accepts<std::out_of_range>([&] { once = Rewriter::rewritten(entry); })) return;
  if (once.empty()) return;
  const std::string twice = Rewriter::rewritten(once);
  require(records_of(twice) == records_of(once));
  require(read_entry_header(twice).cells == read_entry_header(once).cells);
  require(read_first_commit(twice) == read_first_commit(once));
  require(read_entry_header(twice).cut == read_entry_header(once).cut);
}

}  // namespace rowtide
