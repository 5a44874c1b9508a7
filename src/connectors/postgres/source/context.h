#pragma once

#include <memory>
#include <span>

#include "clients/pg/connection.h"
#include "connectors/postgres/source/inserts_switch.h"
#include "connectors/postgres/source/names.h"
#include "connectors/postgres/source/router.h"
#include "connectors/postgres/source/transcoder.h"
#include "sdk/address_watch.h"
#include "sdk/source.h"

namespace rowtide::postgres {

// The settings, connections and caches that the roles of one source share. Safe to use from several
// threads.
struct SourceContext {
  // See SourceTraits::takes_over.
  bool takes_over() const { return !endpoint.settings.text("start_lsn").empty(); }

  const Endpoint endpoint;
  const SourceNames names;
  const bool flags_marked_writes;  // See SourceOptions.
  AddressWatch address{};
  // Each kind of work has its own pool, so that a long copy holds up no other.
  ConnectionPool copies{endpoint, address, 5};
  ConnectionPool lookups{endpoint, address, 2};
  ConnectionPool catalog{endpoint, address, 1};
  KnownParts known_parts{};
  Transcoder transcoder{catalog};
  InsertsSwitch inserts_switch{catalog, names};
};

// The roles, in source_catalog.cpp, change_log.cpp and table_reader.cpp. Each borrows `source`.
std::unique_ptr<SourceCatalog> make_source_catalog(SourceContext& source);
std::unique_ptr<ChangeLog> make_change_log(SourceContext& source);
std::unique_ptr<TableReader> make_table_reader(SourceContext& source);

// Implements ChangeLog::open_stream(), in stream.cpp. The stream has a replication connection of
// its own.
std::unique_ptr<ChangeStream> start_stream(SourceContext& source, std::span<const TableName> tables,
                                           const Position& from, Stop stop);

}  // namespace rowtide::postgres
