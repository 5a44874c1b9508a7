#pragma once

#include <map>
#include <string>
#include <string_view>

#include "connectors/postgres/connection.h"
#include "connectors/postgres/source/names.h"

// Which publication is a pipeline's. Two pipelines may have one name, but never one slot, so a
// publication that Rowtide manages names its slot in its comment.

namespace rowtide::postgres {

// That comment. It is a stored format, described in docs/formats.md.
struct PublicationNote {
  // A partitioned table whose partitions were published one by one before it was taken out.
  struct Handover {
    Oid entry = 0;       // The table's own in pg_publication_rel.
    Oid last_entry = 0;  // Those of its partitions that are no greater were there by then.
  };

  // Any other comment gives a note with no slot.
  static PublicationNote parse(std::string_view comment);
  std::string statement(const std::string& publication) const;

  std::string slot;
  std::map<Oid, Handover> handovers;  // By table.
};

// `names`, with another publication if the usual one is a different pipeline's.
SourceNames with_own_publication(Connection& connection, SourceNames names, Stop stop);

}  // namespace rowtide::postgres
