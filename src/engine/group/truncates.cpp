#include "engine/group/truncates.h"

#include <algorithm>

#include "state/journal/entry.h"

namespace rowtide {

namespace {

// Judges whose truncate it is as Fold does.
class TruncateFinder final : public EntryVisitor {
 public:
  explicit TruncateFinder(const OpenTable& table) : table_(table) {}

  bool has_found() const { return has_found_; }

  void provenance(const Provenance& provenance) override {
    const std::vector<Part>& parts = table_.schema.revision.parts;
    is_own_ = parts.empty() ||
              (provenance.table == parts.front().id &&
               std::ranges::count(table_.mapping.selection.omitted_parts, provenance.part) == 0);
  }
  void truncate() override { has_found_ |= is_own_; }

  void layout(const Layout& /*layout*/) override {}
  void transaction(const Transaction& /*transaction*/) override {}
  void change(const Change& /*change*/) override {}
  void invalidate(std::string_view /*reason*/) override {}
  void restart() override {}

 private:
  const OpenTable& table_;
  bool is_own_ = true;
  bool has_found_ = false;
};

}  // namespace

std::optional<Offset> find_last_truncate(const JournalConsumer& log, Cut until) {
  std::optional<Offset> found;
  Offset offset = log.state().position();
  log.read(offset, [&](std::string_view entry) {
    if (read_entry_header(entry).cut >= until) return false;
    TruncateFinder finder(log.table());
    read_entry(entry, finder);
    if (finder.has_found()) found = offset;
    ++offset;
    return true;
  });
  return found;
}

}  // namespace rowtide
