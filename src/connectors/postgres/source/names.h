#pragma once

#include <map>
#include <string>
#include <string_view>

#include "clients/pg/connection.h"

namespace rowtide::postgres {

// The names of one pipeline's objects on the server.
struct SourceNames {
  std::string usual;  // The default for both the slot and the publication.
  std::string slot;
  std::string publication;
  bool publication_is_users = false;  // The settings name it, so Rowtide never drops it.
  // Rowtide may create the user's publication, and add tables to it.
  bool extends_publication = false;
  std::string watermark_prefix;
  bool is_of_inserts = false;  // See for_inserts().
};

SourceNames names_for(const Settings& settings, const std::string& pipeline);

// The comment on a publication that Rowtide manages. Two pipelines may have the same name but never
// the same slot, so the note names the slot to show whose the publication is. It is a stored
// format, described in docs/formats.md.
struct PublicationNote {
  // Records that a partitioned table was replaced in the publication by its partitions, with no gap
  // in what the log carries.
  struct Handover {
    Oid entry = 0;       // The OID that the table's row had in pg_publication_rel.
    Oid last_entry = 0;  // A partition whose entry is no greater was listed before the replacement.
  };

  // A comment that Rowtide did not write gives a note with no slot.
  static PublicationNote parse(std::string_view comment);
  std::string statement(const std::string& publication) const;

  std::string slot;
  std::map<Oid, Handover> handovers;  // By table.
};

// Returns `names`, with a publication of another name if the usual one belongs to another pipeline.
SourceNames with_own_publication(Connection& connection, SourceNames names, Stop stop);

// Returns `names`, with the second publication in place of the first. It has only inserts and
// truncations, so it may list a table with no replica identity.
SourceNames for_inserts(SourceNames names);

}  // namespace rowtide::postgres
