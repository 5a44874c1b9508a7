#pragma once

#include <span>
#include <utility>
#include <vector>

#include "connectors/mongodb/target/collection.h"
#include "connectors/mongodb/target/documents.h"
#include "connectors/mongodb/target/reader.h"
#include "sdk/target.h"

namespace rowtide::mongodb {

class CollectionWriter final : public Writer {
 public:
  CollectionWriter(const Collection& collection, const TableMapping& mapping, const Server& server);

  void write(const WriteBatch& batch, WriteMethod method, Stop stop) override;
  void erase(const Rows& addresses, Stop stop) override;
  void empty(Stop stop) override;

 private:
  // Takes out of `rows` all that were written. Gives the problem of the first that remains.
  Problem upsert(std::vector<Row>& rows, DocumentEncoder& encoder, Stop stop);
  // For rows that may each be waiting for a unique value that another of them is to give up.
  void exchange_unique_values(std::span<const Row> rows, DocumentEncoder& encoder, Stop stop);
  // Frees the values that `changes` are to replace, each a document and its next version. Returns
  // false if the collection refuses that.
  bool set_aside(std::span<const std::pair<BsonView, Bson>> changes, Stop stop);

  Collection collection_;
  DocumentShape shape_;
  CollectionReader reader_;
};

}  // namespace rowtide::mongodb
