#pragma once

#include <functional>
#include <list>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/events/event_sender.h"
#include "state/journal/entry.h"
#include "state/store/records.h"

namespace rowtide {

// Turns journal entries into events: every change, in order, with the columns that its table had
// when the change was made.
class ChangeSender final : private EntryVisitor {
 public:
  ChangeSender(OpenTable& table, const EntityRecord& record) : table_(table), record_(record) {}

  // `entries` begin at the record's checkpoint. Returns once their events are durable, with why
  // the table's rows must be sent again, if they must. Throws SchemaChanged, LayoutChanged and
  // NeedsResync before it has sent any.
  std::string send(std::span<const std::string_view> entries, Stop stop);

 private:
  static constexpr std::size_t absent = static_cast<std::size_t>(-1);

  // How rows of one layout are sent.
  struct Projection {
    Layout layout;
    std::vector<std::size_t> places;  // Of each selected column in the layout, or `absent`.
    std::vector<bool> is_withheld;    // The source logged it, but the journal has not kept it.
    const Selection* selection = nullptr;
    EventSender* sender = nullptr;
  };

  // The table as it was at one time, with a mapping of its own, which the sender borrows.
  struct Version {
    std::vector<Column> columns;
    Mapping mapping;
    std::optional<EventSender> sender;
  };

  void prepare(const Layout& layout, Stop stop);
  Version& version_of(const std::vector<Column>& columns, Stop stop);
  void pass(std::span<const std::string_view> entries, EventSender::Mode mode, Stop stop);
  void use(EventSender* sender);
  void track_unread_keys();
  void delete_vanished_rows(Stop stop);
  void project(Row logged, std::vector<Cell>& cells) const;
  Rows refill();

  void layout(const Layout& layout) override;
  void transaction(const Transaction& transaction) override;
  void provenance(const Provenance& provenance) override;
  void doubt(std::string_view part) override;
  void change(const Change& change) override;
  void truncate() override;
  void truncate_part(std::string_view what) override;
  void invalidate(std::string_view reason) override { resend_reason_ = reason; }
  void restart() override {}

  OpenTable& table_;
  const EntityRecord& record_;
  std::list<Version> versions_;
  std::list<Projection> projections_;
  bool has_sent_ = false;

  // Of the pass in hand.
  EventSender::Mode mode_ = EventSender::Mode::send;
  std::stop_token stop_;
  std::function<bool(const Transaction&)> was_copied_;
  bool skips_transaction_ = false;
  bool is_foreign_ = false;  // The changes in hand are another table's.
  bool is_unread_ = false;   // They are of a part that a mend has yet to read.
  // The packed keys of the rows that the pass leaves consumers with, in such parts.
  std::set<std::string> unread_keys_;
  Transaction transaction_;
  const Projection* projection_ = nullptr;
  EventSender* sender_ = nullptr;  // The only one with events that are not yet durable.
  std::vector<Cell> before_;
  std::vector<Cell> after_;
  std::string resend_reason_;
};

}  // namespace rowtide
