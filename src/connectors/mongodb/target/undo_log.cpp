#include "connectors/mongodb/target/undo_log.h"

#include <fmt/core.h>

#include <utility>

#include "base/random_id.h"
#include "connectors/mongodb/target/documents.h"
#include "sdk/table_target.h"

namespace rowtide::mongodb {
namespace {

// A note's id is the head's, a colon and its number, so the ids from `first` on end before a
// semicolon.
Bson ids_from(const std::string& first, const std::string& head_id) {
  return document({{"_id", document({{"$gte", first}, {"$lt", head_id + ';'}})}});
}

Bson notes_of(const std::string& head_id) { return ids_from(head_id + ':', head_id); }

void remove_matches(Collection& collection, const Bson& filter, Stop stop) {
  collection.write_one(Collection::Verb::remove, document({{"q", filter}, {"limit", 0}}), stop);
}

// A note has its array as bytes, where no limit on names or nesting applies.
std::vector<Bson> noted_values(BsonView field) {
  const auto bytes = field.binary(generic_subtype);
  return bytes ? elements_of({BsonType::array, *bytes}) : std::vector<Bson>();
}

}  // namespace

bool undo(const Edit& edit, Collection& collection, Stop stop) {
  Rows addresses(1);
  for (const Bson& id : edit.inserted) {
    std::string address;
    id.view().append_tagged(address);
    addresses.push_copy(Cell(address));
  }
  collection.remove(addresses, stop);
  const auto append_old = [&](std::string& out, std::size_t index) {
    append_upsert(out, edit.deleted[index].view(), DocumentShape::Update::replace);
  };
  try {
    return collection.write(Collection::Verb::update, edit.deleted.size(), append_old, stop)
        .statements.empty();
  } catch (const Error& error) {
    if (error.problem().retry != Retry::without_row) throw;
    return false;
  }
}

UndoLog::UndoLog(Database& database, Fence& fence, const TableMapping& mapping)
    : database_(database),
      name_(mapping.table.name),
      collection_(database, fence, name_),
      checkpoints_(database, fence, std::string(checkpoint_table_name)),
      head_id_(owner_digest(mapping.owner)) {}

std::string UndoLog::recover(Stop stop) {
  transaction_.clear();
  const Bson head = read_head(stop);
  BsonView state = head.view();
  if (const BsonView swap = head["swap"]; swap.exists()) {
    if (database_.collection(name_, stop)["info"]["uuid"] == swap["uuid"]) state = swap;
    write_head(state, {}, stop);
  }
  std::string checkpoint(state["reached"].text());

  // The newest note goes first, and each is removed once undone, so a crash here does no harm.
  for (;;) {
    const Bson newest = checkpoints_.first_matches(notes_of(head_id_), -1, 1, stop);
    const BsonView note = newest["0"];
    if (!note.exists()) break;
    if (note["transaction"] == state["transaction"]) {
      remove_notes(stop);
      break;
    }
    if (!undo({noted_values(note["deleted"]), noted_values(note["inserted"])}, collection_, stop)) {
      checkpoint.clear();
      write_head({}, {}, stop);
    }
    remove_matches(checkpoints_, document({{"_id", note["_id"]}}), stop);
  }
  return checkpoint;
}

void UndoLog::note(const Edit& edit, Stop stop) {
  if (transaction_.empty()) transaction_ = random_id();
  std::vector<Bson> notes;
  add_notes(notes, "deleted", edit.deleted);
  add_notes(notes, "inserted", edit.inserted);
  const auto append_note = [&](std::string& out, std::size_t index) {
    out += notes[index].view().bytes;
  };
  try {
    const Collection::Conflicts conflicts =
        checkpoints_.write(Collection::Verb::insert, notes.size(), append_note, stop);
    if (!conflicts.statements.empty()) throw Error(conflicts.first);
  } catch (const Error& error) {
    if (error.problem().retry != Retry::without_row) throw;
    // No row is at fault, so none may be parked.
    throw Error({.code = "mongodb.command_failed",
                 .summary = fmt::format("{} refuses Rowtide's notes.", checkpoint_table_name),
                 .cause = error.problem().cause,
                 .fix = "Remove any index or validator that was added to that collection."});
  }
}

void UndoLog::add_notes(std::vector<Bson>& notes, std::string_view field,
                        std::span<const Bson> values) {
  constexpr std::size_t bytes_per_note = std::size_t{1} << 20;
  while (!values.empty()) {
    std::size_t count = 1;
    for (std::size_t bytes = values[0].view().bytes.size(); count < values.size(); ++count) {
      bytes += values[count].view().bytes.size();
      if (bytes > bytes_per_note) break;
    }
    notes.push_back(
        document({{"_id", fmt::format("{}:{:016x}", head_id_, ++notes_)},
                  {"transaction", transaction_},
                  {field, binary(generic_subtype, array_of(values.first(count)).view().bytes)}}));
    values = values.subspan(count);
  }
}

void UndoLog::commit(const std::string& checkpoint, Staging* staging, Stop stop) {
  const std::string transaction = std::exchange(transaction_, {});
  const Bson state = document({{"reached", checkpoint},
                               {"transaction", transaction},
                               {"uuid", staging != nullptr ? staging->uuid() : Bson()}});
  if (staging != nullptr) {
    const Bson head = read_head(stop);
    // A table that is only ever copied leaves nothing behind.
    if (!head.view().exists() && checkpoint.empty() && transaction.empty())
      return staging->swap_in(stop);
    write_head(head.view(), state, stop);
    staging->swap_in(stop);
  }
  write_head(state.view(), {}, stop);
  if (!transaction.empty()) remove_notes(stop);
}

Bson UndoLog::read_head(Stop stop) {
  return checkpoints_.first_matches(document({{"_id", head_id_}}), 1, 1, stop)["0"];
}

void UndoLog::write_head(BsonView state, const Bson& swap, Stop stop) {
  const Bson head = document({{"collection", name_},
                              {"reached", state["reached"]},
                              {"transaction", state["transaction"]},
                              {"swap", swap}});
  checkpoints_.write_one(
      Collection::Verb::update,
      document({{"q", document({{"_id", head_id_}})}, {"u", head}, {"upsert", true}}), stop);
}

void UndoLog::remove_notes(Stop stop) { remove_matches(checkpoints_, notes_of(head_id_), stop); }

bool remove_undo_log(Database& database, Fence& fence, std::string_view owner, Stop stop) {
  const std::string name(checkpoint_table_name);
  // An entity that has a key needs no access to that collection.
  if (!database.denied(name, {"find", "remove"}, stop).empty()) return false;
  Collection checkpoints(database, fence, name);
  const std::string head_id = owner_digest(owner);
  const Bson all = ids_from(head_id, head_id);
  if (!checkpoints.first_matches(all, 1, 1, stop)["0"].exists()) return false;
  remove_matches(checkpoints, all, stop);
  return true;
}

}  // namespace rowtide::mongodb
