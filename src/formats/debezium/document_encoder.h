#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "clients/bson/bson.h"
#include "formats/debezium/document.h"
#include "formats/debezium/format.h"
#include "formats/debezium/record.h"
#include "sdk/events.h"

namespace rowtide::debezium {

// Fails the settings that work on columns, which MongoDB's records do not have.
std::vector<Check> check_document_settings(const Settings& settings);

// As Encoder, for whole documents and the records of Debezium's MongoDB connector.
class DocumentEncoder {
 public:
  DocumentEncoder(const Format& format, const TableMapping& mapping);

  static EventWriter::Refill refill(std::size_t /*column*/) { return {.unchanged = true}; }

  std::span<const Record> encode(const Event& event, std::string_view snapshot);

 private:
  std::string_view write_key(Cell id);
  void write_source(std::string& out, const Event& event, mongodb::BsonView particulars,
                    std::string_view snapshot) const;

  const Format& format_;
  const std::string name_;  // Starts the names of its schemas.
  const std::string topic_;
  const std::string key_mark_;  // The value of `naming.key_field`.
  const TableName collection_;
  Document key_;
  Document value_;
  std::array<Record, 2> records_;  // The second is a tombstone.
};

}  // namespace rowtide::debezium
