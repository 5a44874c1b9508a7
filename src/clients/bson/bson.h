#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// BSON values, and their reading and writing. Writing goes straight into strings, because libbson's
// builder checks and copies too much for the hot path. Reading uses libbson.
namespace rowtide::mongodb {

static_assert(std::endian::native == std::endian::little, "BSON numbers are copied as they are");

inline constexpr std::size_t largest_document = std::size_t{16} << 20;
// Counts objects and arrays, the document itself included.
inline constexpr int deepest_nesting = 100;

enum class BsonType : std::uint8_t {
  missing = 0x00,
  float64 = 0x01,
  string = 0x02,
  document = 0x03,
  array = 0x04,
  binary = 0x05,
  undefined = 0x06,
  object_id = 0x07,
  boolean = 0x08,
  date = 0x09,
  null = 0x0A,
  regex = 0x0B,
  db_pointer = 0x0C,
  code = 0x0D,
  symbol = 0x0E,
  code_with_scope = 0x0F,
  int32 = 0x10,
  timestamp = 0x11,
  int64 = 0x12,
  decimal128 = 0x13,
  max_key = 0x7F,
  min_key = 0xFF,
};

inline constexpr char generic_subtype = 0;
inline constexpr char uuid_subtype = 4;

// The number that `bytes` start with.
template <typename Number>
Number number_in(std::string_view bytes) {
  Number number{};
  std::memcpy(&number, bytes.data(), sizeof number);
  return number;
}

// A borrowed value. An accessor for another type, or for a field that is absent, returns an empty,
// zero or missing result, so accessors can be chained.
struct BsonView {
  // A tagged value is the type's code followed by the bytes. Two are equal exactly when the values
  // are identical.
  static BsonView from_tagged(std::string_view tagged) {
    return {static_cast<BsonType>(tagged.front()), tagged.substr(1)};
  }
  void append_tagged(std::string& out) const {
    out.append(1, static_cast<char>(type)).append(bytes);
  }

  bool exists() const { return type != BsonType::missing; }
  std::string_view text() const;
  std::int64_t integer() const;  // Of any kind of number, or a boolean.
  // The bytes of a binary value, if it has that subtype.
  std::optional<std::string_view> binary(char subtype) const;
  BsonView operator[](std::string_view name) const;
  void for_each_field(const std::function<void(std::string_view, BsonView)>& visit) const;
  void for_each(const std::function<void(BsonView)>& visit) const;

  bool operator==(const BsonView&) const = default;

  BsonType type = BsonType::missing;
  std::string_view bytes;
};

// Relaxed extended JSON, for people.
std::string to_json(BsonView value);

// An owned value, for commands: document({{"find", name}, {"limit", 1}}).
class Bson {
 public:
  Bson() = default;  // Missing: a document leaves out a field with this value.
  Bson(BsonType type, std::string bytes) : type_(type), bytes_(std::move(bytes)) {}
  // NOLINTBEGIN(*-explicit-constructor): these spell the literals.
  Bson(BsonView value) : type_(value.type), bytes_(value.bytes) {}
  Bson(std::nullptr_t) : type_(BsonType::null) {}
  Bson(bool flag);
  Bson(std::int32_t number);
  Bson(std::int64_t number);
  Bson(std::string_view text);
  Bson(const std::string& text) : Bson(std::string_view(text)) {}
  Bson(const char* text) : Bson(std::string_view(text)) {}
  // NOLINTEND(*-explicit-constructor)

  BsonView view() const { return {type_, bytes_}; }
  BsonView operator[](std::string_view name) const { return view()[name]; }

 private:
  BsonType type_ = BsonType::missing;
  std::string bytes_;
};

using BsonField = std::pair<std::string_view, Bson>;
Bson document(std::initializer_list<BsonField> fields);
Bson array(std::initializer_list<Bson> elements);
Bson array_of(std::span<const Bson> elements);
Bson binary(char subtype, std::string_view bytes);
// Copies of an array's elements.
std::vector<Bson> elements_of(BsonView list);

// Builds a document whose fields are not all known at once.
class DocumentBuilder {
 public:
  DocumentBuilder();

  DocumentBuilder& add(std::initializer_list<BsonField> fields);
  DocumentBuilder& add_fields_of(BsonView other);
  Bson finish();

 private:
  std::string bytes_;
};

template <typename Number>
void append_number(std::string& out, Number number) {
  out.append(reinterpret_cast<const char*>(&number), sizeof number);
}

void append_string(std::string& out, std::string_view text);

// A document or array is begin_document(), its fields, and end_document() with what that returned.
std::size_t begin_document(std::string& out);
void end_document(std::string& out, std::size_t start);

// A field is begin_field(), its value's bytes, and end_field(). The name holds no NUL.
std::size_t begin_field(std::string& out, std::string_view name);
std::size_t begin_element(std::string& out, std::size_t index);
inline void end_field(std::string& out, std::size_t start, BsonType type) {
  out[start] = static_cast<char>(type);
}

void append_field(std::string& out, std::string_view name, BsonView value);

}  // namespace rowtide::mongodb
