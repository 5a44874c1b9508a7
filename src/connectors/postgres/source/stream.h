#pragma once

#include <memory>
#include <span>

#include "connectors/postgres/connection.h"
#include "connectors/postgres/source/names.h"
#include "connectors/postgres/source/router.h"
#include "connectors/postgres/source/transcoder.h"
#include "sdk/source.h"

namespace rowtide::postgres {

// What a stream borrows from its source.
struct StreamContext {
  const Endpoint& endpoint;
  const SourceNames& names;
  AddressWatch& address;
  ConnectionPool& catalog;
  KnownParts& known_parts;
  Transcoder& transcoder;
  StreamUse use;
};

// The stream has a replication connection of its own. Throws Gap.
std::unique_ptr<ChangeStream> start_stream(const StreamContext& context,
                                           std::span<const TableName> tables, const Position& from,
                                           Stop stop);

}  // namespace rowtide::postgres
