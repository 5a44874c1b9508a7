#include "clients/bson/bson.h"

#include <bson/bson.h>

#include <array>
#include <charconv>
#include <cstring>

#include "clients/bson/extended_json.h"

namespace rowtide::mongodb {
namespace {

// Stops when `visit` returns false.
void walk_fields(BsonView parent, const auto& visit) {
  if (parent.type != BsonType::document && parent.type != BsonType::array) return;
  const auto* data = reinterpret_cast<const std::uint8_t*>(parent.bytes.data());
  bson_iter_t field;
  if (!bson_iter_init_from_data(&field, data, parent.bytes.size())) return;
  while (bson_iter_next(&field)) {
    const std::string_view name(bson_iter_key(&field), bson_iter_key_len(&field));
    const std::size_t start = bson_iter_offset(&field) + 1 + name.size() + 1;
    const BsonView value{static_cast<BsonType>(bson_iter_type(&field)),
                         parent.bytes.substr(start, field.next_off - start)};
    if (!visit(name, value)) return;
  }
}

}  // namespace

std::string_view BsonView::text() const {
  if (type != BsonType::string) return "";
  return bytes.substr(sizeof(std::int32_t), bytes.size() - sizeof(std::int32_t) - 1);
}

std::int64_t BsonView::integer() const {
  switch (type) {
    case BsonType::boolean:
      return bytes.front() == '\0' ? 0 : 1;
    case BsonType::int32:
      return number_in<std::int32_t>(bytes);
    case BsonType::int64:
      return number_in<std::int64_t>(bytes);
    case BsonType::float64:
      return static_cast<std::int64_t>(number_in<double>(bytes));
    default:
      return 0;
  }
}

std::optional<std::string_view> BsonView::binary(char subtype) const {
  if (type != BsonType::binary || bytes[sizeof(std::int32_t)] != subtype) return std::nullopt;
  return bytes.substr(sizeof(std::int32_t) + 1);
}

BsonView BsonView::operator[](std::string_view name) const {
  BsonView found;
  walk_fields(*this, [&](std::string_view field, BsonView value) {
    if (field == name) found = value;
    return !found.exists();
  });
  return found;
}

void BsonView::for_each_field(const std::function<void(std::string_view, BsonView)>& visit) const {
  walk_fields(*this, [&](std::string_view name, BsonView value) {
    visit(name, value);
    return true;
  });
}

void BsonView::for_each(const std::function<void(BsonView)>& visit) const {
  for_each_field([&](std::string_view, BsonView value) { visit(value); });
}

std::string to_json(BsonView value) {
  std::string json;
  write_json(json, value,
             {.mode = JsonStyle::Mode::display, .comma = ", ", .colon = " : ", .padding = " "});
  return json;
}

Bson::Bson(bool flag) : type_(BsonType::boolean), bytes_(1, flag ? '\1' : '\0') {}
Bson::Bson(std::int32_t number) : type_(BsonType::int32) { append_number(bytes_, number); }
Bson::Bson(std::int64_t number) : type_(BsonType::int64) { append_number(bytes_, number); }
Bson::Bson(std::string_view text) : type_(BsonType::string) { append_string(bytes_, text); }

Bson document(std::initializer_list<BsonField> fields) {
  return DocumentBuilder().add(fields).finish();
}

Bson array(std::initializer_list<Bson> elements) { return array_of(elements); }

Bson array_of(std::span<const Bson> elements) {
  std::string out;
  const std::size_t start = begin_document(out);
  std::size_t index = 0;
  for (const Bson& element : elements) {
    end_field(out, begin_element(out, index++), element.view().type);
    out += element.view().bytes;
  }
  end_document(out, start);
  return {BsonType::array, std::move(out)};
}

Bson binary(char subtype, std::string_view bytes) {
  std::string out;
  append_number(out, static_cast<std::uint32_t>(bytes.size()));
  out.append(1, subtype).append(bytes);
  return {BsonType::binary, std::move(out)};
}

std::vector<Bson> elements_of(BsonView list) {
  std::vector<Bson> elements;
  list.for_each([&](BsonView element) { elements.emplace_back(element); });
  return elements;
}

DocumentBuilder::DocumentBuilder() { begin_document(bytes_); }

DocumentBuilder& DocumentBuilder::add(std::initializer_list<BsonField> fields) {
  for (const auto& [name, value] : fields) {
    if (value.view().exists()) append_field(bytes_, name, value.view());
  }
  return *this;
}

DocumentBuilder& DocumentBuilder::add_fields_of(BsonView other) {
  other.for_each_field(
      [this](std::string_view name, BsonView value) { append_field(bytes_, name, value); });
  return *this;
}

Bson DocumentBuilder::finish() {
  end_document(bytes_, 0);
  return {BsonType::document, std::move(bytes_)};
}

void append_string(std::string& out, std::string_view text) {
  append_number(out, static_cast<std::uint32_t>(text.size() + 1));
  out.append(text).push_back('\0');
}

std::size_t begin_document(std::string& out) {
  const std::size_t start = out.size();
  append_number(out, std::uint32_t{0});
  return start;
}

void end_document(std::string& out, std::size_t start) {
  out.push_back('\0');
  const auto size = static_cast<std::uint32_t>(out.size() - start);
  std::memcpy(&out[start], &size, sizeof size);
}

std::size_t begin_field(std::string& out, std::string_view name) {
  const std::size_t start = out.size();
  out.push_back('\0');
  out.append(name).push_back('\0');
  return start;
}

std::size_t begin_element(std::string& out, std::size_t index) {
  std::array<char, 20> name{};
  return begin_field(out, {name.data(), std::to_chars(name.begin(), name.end(), index).ptr});
}

void append_field(std::string& out, std::string_view name, BsonView value) {
  end_field(out, begin_field(out, name), value.type);
  out.append(value.bytes);
}

}  // namespace rowtide::mongodb
