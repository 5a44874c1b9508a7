#pragma once

#include <string>
#include <string_view>

#include "connectors/mongodb/target/collection.h"
#include "connectors/mongodb/target/documents.h"
#include "sdk/target.h"

namespace rowtide::mongodb {

// An address is the tagged `_id`. A cell is the field's tagged value, or NULL if it is missing.
class CollectionReader final : public Reader {
 public:
  CollectionReader(Collection collection, const TableMapping& mapping, const Server& server);

  Rows stored_form(const Rows& rows, Stop stop) override;
  Rows addresses(const Rows& keys, Stop stop) override;
  std::string describe(std::string_view address) const override;

  bool is_empty(Stop stop) override;
  void scan(Detail detail, BatchLimit limit, const RowSink& sink, Stop stop) override;
  void fetch(const Rows& addresses, Detail detail, BatchLimit limit, const RowSink& sink,
             Stop stop) override;

 private:
  class Batcher;

  bool is_in_scope(BsonView found) const;
  Bson projection_for(Detail detail) const;

  Collection collection_;
  DocumentShape shape_;
  // The constant fields. They are tested here and not by the server, which could run out of time
  // on a long stretch of other entities' documents.
  Bson scope_;
};

// Gives the addresses of all of the reader's documents, in batches that suit a write.
void scan_addresses(Reader& reader, const RowSink& sink, Stop stop);

}  // namespace rowtide::mongodb
