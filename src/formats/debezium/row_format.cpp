#include "formats/debezium/row_format.h"

#include <fmt/core.h>

#include <utility>

#include "formats/debezium/java.h"
#include "model/numbers.h"

namespace rowtide::debezium {
namespace {

// The letters of a Variant.
constexpr char usual = ' ';
constexpr char made_optional = 'o';
constexpr char made_wider = 'w';

}  // namespace

RowFormat::RowFormat(std::vector<Field> fields) : fields_(std::move(fields)) {
  for (const Field& field : fields_) {
    labels_.push_back((labels_.empty() ? "" : ",") + json_string(field.codec.schema.field) + ':');
  }
}

std::vector<Schema> RowFormat::schemas(const Variant& variant) const {
  std::vector<Schema> all;
  for (std::size_t index = 0; index < fields_.size(); ++index) {
    const Codec& codec = fields_[index].codec;
    const char letter = variant.empty() ? usual : variant[index];
    Schema& schema = all.emplace_back(codec.schema);
    if (letter == made_wider && codec.wider) {
      schema = required_field(codec.schema.field, codec.wider->schema);
    }
    schema.optional = codec.schema.optional || letter == made_optional;
  }
  return all;
}

void RowFormat::write(std::string& out, Row row, Age age, Variant& variant) const {
  out += '{';
  for (std::size_t index = 0; index < fields_.size(); ++index) {
    out += labels_[index];
    try {
      write_field(out, index, row[fields_[index].column], age, variant);
    } catch (const Unfit& unfit) {
      const std::string& name = fields_[index].codec.schema.field;
      throw Error({.code = "row.refused",
                   .summary = fmt::format("The field `{}` cannot hold the row's value.", name),
                   .cause = fmt::format("The value {}.", unfit.what()),
                   .fix = "Choose another form under `types`, leave the column out, or set "
                          "`on_bad_row: quarantine` to go on without this event.",
                   .retry = Retry::without_row,
                   .column = name});
    }
  }
}

void RowFormat::write_field(std::string& out, std::size_t index, Cell cell, Age age,
                            Variant& variant) const {
  const auto& [column, codec, null_json, refill, write_masked] = fields_[index];
  const auto depart = [&](char letter) {
    variant.resize(fields_.size(), usual);
    variant[index] = letter;
  };
  if (cell.is_masked() && write_masked) {
    write_masked(out, cell.value());
  } else if (cell.has_value()) {
    codec.write(out, cell.value());
    if (codec.wider && canonical::read_number<std::uint64_t>(cell.value()) >= codec.wider->from) {
      depart(made_wider);
    }
  } else if (cell.is_unchanged() && age == Age::new_row && !codec.unavailable.empty()) {
    out += codec.unavailable;
  } else if (!null_json.empty()) {
    out += null_json;
  } else if (cell.is_null() || codec.schema.optional || age == Age::new_row) {
    out += "null";
    // The change may predate the column's NOT NULL, so this record's schema must allow null.
    if (!codec.schema.optional) depart(made_optional);
  } else if (!codec.schema.default_json.empty()) {
    out += codec.schema.default_json;
  } else {
    codec.write(out, codec.zero);
  }
}

}  // namespace rowtide::debezium
