#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/debezium/document.h"
#include "formats/debezium/format.h"
#include "formats/debezium/metadata.h"
#include "formats/debezium/record.h"

namespace rowtide::debezium {

// Turns one table's events into Debezium's records. One thread at a time. Borrows the format.
class Encoder {
 public:
  Encoder(const Format& format, const TableMapping& mapping);
  Encoder(const Encoder&) = delete;
  Encoder& operator=(const Encoder&) = delete;

  EventWriter::Refill refill(std::size_t column) const;

  // None to three records, valid until the next call. `snapshot` is the word for that field.
  // Throws Error with Retry::without_row.
  std::span<const Record> encode(const Event& event, std::string_view snapshot);

 private:
  // What one record needs to own. A change of key takes two: its delete's, and its create's.
  struct Buffers {
    Document key;
    Document value;
    std::string topic;
    std::vector<std::string> header_values;
  };

  struct Extra {
    const Metadata::Item* item;
    std::string name;
  };

  Encoder(const Format& format, const TableMapping& mapping, TableFields fields);

  Buffers make_buffers();
  Schema key_schema(const Variant& variant) const;
  Schema value_schema(const Variant& variant) const;

  bool changes_key(const Event& event) const;
  std::optional<std::string_view> write_key(Row row, Document& key) const;
  void add_change(char operation, Row before, Row after, Buffers& buffers);
  void add_truncate(Buffers& buffers);
  std::string_view write_envelope(Row before, Row after, Document& value) const;
  void add_flattened(Row before, Row after, Buffers& buffers);
  std::string_view write_flat_row(Row row, bool is_deleted, Document& value) const;
  Record& add_record();

  const Format& format_;
  const std::string name_;  // Starts the names of its schemas.
  const std::string topic_;
  const std::string key_mark_;  // ,"field":"value", for `naming.key_field`.
  const std::string truncate_key_;
  const std::string flat_truncate_;  // The value of a truncate, where there is no envelope.
  const bool key_is_named_;
  const bool row_is_named_;
  const RowFormat key_;
  const RowFormat row_;
  Metadata metadata_;
  std::vector<Extra> extra_fields_;
  std::vector<Extra> extra_headers_;
  std::optional<std::size_t> topic_column_;

  Record start_;  // What each record of the event in hand starts from.
  std::array<Buffers, 2> buffers_;
  std::array<Record, 3> records_;
  std::size_t count_ = 0;
};

}  // namespace rowtide::debezium
