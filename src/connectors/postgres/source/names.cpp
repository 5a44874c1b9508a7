#include "connectors/postgres/source/names.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <fmt/core.h>
#include <xxhash.h>

#include <optional>
#include <vector>

#include "connectors/postgres/dialect.h"

namespace rowtide::postgres {
namespace {

constexpr const char* note_opening = "Rowtide reads this through the slot ";

// Whether a publication with no note, which dates from store format 2, may be another pipeline's.
// It is taken for this pipeline's if this pipeline's slot exists, or if no slot does.
bool may_be_anothers(Connection& connection, const SourceNames& names, Stop stop) {
  if (names.slot == names.usual) return false;
  const Result slots = connection.query(
      R"(SELECT bool_and(slot_name <> $1::text) FROM pg_replication_slots
         WHERE database = current_database() AND plugin = 'pgoutput')",
      {names.slot}, stop);
  return slots.front().flag(0);
}

}  // namespace

SourceNames names_for(const Settings& settings, const std::string& pipeline) {
  const std::string usual =
      "rowtide_" + absl::StrReplaceAll(absl::AsciiStrToLower(pipeline), {{"-", "_"}});
  const std::string slot = settings.text("slot");
  const std::string publication = settings.text("publication");
  return {.usual = usual,
          .slot = slot.empty() ? usual : slot,
          .publication = publication.empty() ? usual : publication,
          .publication_is_users = !publication.empty(),
          .extends_publication = settings.flag("extend_publication"),
          .watermark_prefix = "rowtide:" + pipeline};
}

PublicationNote PublicationNote::parse(std::string_view comment) {
  const std::vector<std::string> lines = absl::StrSplit(std::string(comment), '\n');
  if (!lines.front().starts_with(note_opening)) return {};
  PublicationNote note{.slot = std::string(absl::StripPrefix(lines.front(), note_opening))};
  for (const std::string& line : lines) {
    const std::vector<std::string> words = absl::StrSplit(line, ' ');
    Oid table = 0;
    Handover handover;
    if (words.size() == 3 && absl::SimpleAtoi(words[0], &table) &&
        absl::SimpleAtoi(words[1], &handover.entry) &&
        absl::SimpleAtoi(words[2], &handover.last_entry)) {
      note.handovers[table] = handover;
    }
  }
  return note;
}

std::string PublicationNote::statement(const std::string& publication) const {
  std::string text = note_opening + slot;
  for (const auto& [table, handover] : handovers) {
    text += fmt::format("\n{} {} {}", table, handover.entry, handover.last_entry);
  }
  return fmt::format("COMMENT ON PUBLICATION {} IS {}", quote(publication), literal(text));
}

SourceNames with_own_publication(Connection& connection, SourceNames names, Stop stop) {
  if (names.publication_is_users) return names;
  const std::string stem = names.usual.substr(0, 54);
  std::optional<std::string> slot_of_usual;
  for (const Record row : connection.query(
           R"(SELECT pubname, obj_description(oid, 'pg_publication') FROM pg_publication
              WHERE starts_with(pubname, $1::text) AND pg_has_role(pubowner, 'USAGE')
                AND NOT puballtables)",
           {stem}, stop)) {
    const std::string slot = PublicationNote::parse(row.text(1)).slot;
    const std::string name = row.text(0);
    if (name == names.usual) slot_of_usual = slot;
    if (slot == names.slot && (name == names.usual || name.size() == stem.size() + 9)) {
      names.publication = name;
      return names;
    }
  }
  if (slot_of_usual && (!slot_of_usual->empty() || may_be_anothers(connection, names, stop))) {
    names.publication =
        fmt::format("{}_{:08x}", stem, XXH32(names.slot.data(), names.slot.size(), 0));
  }
  return names;
}

// A name that is cut to fit is a byte shorter than any that with_own_publication() cuts.
SourceNames for_inserts(SourceNames names) {
  std::string& name = names.publication;
  if (name.size() > 54) {
    std::size_t kept = 45;
    while (kept > 0 && (static_cast<unsigned char>(name[kept]) & 0xC0U) == 0x80U) --kept;
    name = fmt::format("{}_{:08x}", name.substr(0, kept), XXH32(name.data(), name.size(), 0));
  }
  name += "_inserts";
  names.is_of_inserts = true;
  return names;
}

}  // namespace rowtide::postgres
