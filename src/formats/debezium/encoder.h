#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "formats/debezium/format.h"
#include "formats/debezium/record.h"
#include "formats/debezium/row_format.h"
#include "sdk/event_target.h"

namespace rowtide::debezium {

// Turns one table's events into Debezium's records. One thread at a time.
class Encoder {
 public:
  virtual ~Encoder() = default;

  virtual EventWriter::Refill refill(std::size_t column) const = 0;

  // Returns up to three records, valid until the next call. `snapshot` is the value of
  // `source.snapshot`. Throws Error with Retry::without_row.
  virtual std::span<const Record> encode(const Event& event, std::string_view snapshot) = 0;
};

// For documents if the format's source has them, and otherwise for rows. The format must have a
// source, and must outlive the encoder.
std::unique_ptr<Encoder> make_encoder(const Format& format, const TableMapping& mapping);

// The value of `op`.
inline char letter_of(Event::Action action) { return "rcudt"[static_cast<std::size_t>(action)]; }

// A buffer that is reused for each key or value of a table. The schema is most of a record, so it
// stays at the front of the buffer until a record needs another.
class PayloadBuffer {
 public:
  using SchemaOf = std::function<Schema(const Variant&)>;

  // Without `has_schema`, it holds bare payloads and never calls the function.
  PayloadBuffer(bool has_schema, SchemaOf schema_of)
      : schema_of_(has_schema ? std::move(schema_of) : nullptr) {}

  // Returns what to append the payload to.
  std::string& begin() {
    bytes_.resize(payload_start_);
    variant_.clear();
    return bytes_;
  }
  Variant& variant() { return variant_; }

  // Returns the whole key or value, which is valid until the next begin().
  std::string_view finish() {
    if (!schema_of_) return bytes_;
    if (written_ != variant_) {
      const std::string prefix = payload_prefix(schema_of_(variant_));
      bytes_.replace(0, payload_start_, prefix);
      payload_start_ = prefix.size();
      written_ = variant_;
    }
    return bytes_ += '}';
  }
  // The payload without its schema. Call it after finish().
  std::string_view payload() const {
    return std::string_view(bytes_).substr(payload_start_,
                                           bytes_.size() - payload_start_ - (schema_of_ ? 1 : 0));
  }

 private:
  SchemaOf schema_of_;
  std::string bytes_;
  std::size_t payload_start_ = 0;
  Variant variant_;
  std::optional<Variant> written_;
};

}  // namespace rowtide::debezium
