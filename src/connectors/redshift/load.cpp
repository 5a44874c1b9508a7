#include "connectors/redshift/load.h"

#include <libdeflate.h>

#include <algorithm>
#include <memory>
#include <new>
#include <utility>

#include "base/handle.h"
#include "connectors/redshift/connection.h"
#include "sdk/sql/text.h"

namespace rowtide::redshift {
namespace {

// Redshift takes 4 MB in a row of a file and 16 MB in a statement, whose start needs room too.
constexpr std::size_t longest_line = 4'000'000;
constexpr std::size_t longest_tuple = 15'500'000;
constexpr std::size_t usual_value_list = 2'000'000;

class LoadEncoder {
 public:
  LoadEncoder(const Destination& table, const WriteBatch& batch, std::size_t files)
      : table_(table),
        rows_per_file_(files == 0 ? 0 : (batch.size() + files - 1) / files),
        load_{.has_puts = batch.size() > batch.deletes.size(),
              .has_deletes = !batch.deletes.empty(),
              .longest = std::vector<std::size_t>(table.fields.size())},
        columns_(load_.has_puts || table.key.empty() ? sql::first_indexes(table.fields.size())
                                                     : table.key),
        values_(table.fields.size()),
        scratch_(table.fields.size()),
        longest_deleted_(table.fields.size()) {
    load_.staging.marks_deletes = load_.has_puts && load_.has_deletes;
  }

  void add_delete(Row key) {
    std::ranges::fill(values_, Cell::null());
    needs_insert_ = false;
    for (std::size_t part = 0; part < key.size(); ++part) {
      const bool has_key = !table_.key.empty();
      if (has_key && key[part].is_null()) return;
      if (!encode(has_key ? table_.key[part] : part, key[part], longest_deleted_).empty()) return;
    }
    add_encoded('t');
  }

  void add_put(Row row) {
    const std::size_t number = puts_++;
    needs_insert_ = false;
    for (std::size_t column = 0; column < row.size(); ++column) {
      const std::string_view refusal = encode(column, row[column], load_.longest);
      if (!refusal.empty()) return refuse(number, column, refusal);
    }
    if (add_encoded('f')) return;
    const auto size_of = [&](std::size_t column) { return values_[column].value().size(); };
    refuse(number, std::ranges::max(columns_, {}, size_of),
           "makes its row longer than the 16 MB that a statement can have");
  }

  Load finish() && {
    if (!unfit_.empty()) throw UnfitRows(std::move(unfit_));
    end_file();
    for (const std::size_t column : columns_) {
      ColumnType& type = load_.staging.fields.emplace_back(table_.fields[column]).type;
      const std::size_t longest = std::max(load_.longest[column], longest_deleted_[column]);
      if (type.kind == Kind::text && longest > type.bytes) type = varchar(longest);
    }
    return std::move(load_);
  }

 private:
  // Returns the refusal, if there is one.
  std::string_view encode(std::size_t column, Cell cell, std::vector<std::size_t>& longest) {
    values_[column] = cell;
    if (cell.is_null()) return {};
    const Encoded encoded = table_.fields[column].encode(cell.value(), scratch_[column]);
    values_[column] = Cell(encoded.value);
    longest[column] = std::max(longest[column], encoded.value.size());
    needs_insert_ |= encoded.needs_insert;
    return encoded.refusal;
  }

  void refuse(std::size_t put, std::size_t column, std::string_view reason) {
    unfit_.emplace(put, refused_value(table_.fields[column].name, reason));
  }

  // Like add_line() and add_tuple(), it returns false if the row is too long.
  bool add_encoded(char is_delete) {
    return (rows_per_file_ > 0 && !needs_insert_ && add_line(is_delete)) || add_tuple(is_delete);
  }

  bool add_line(char is_delete) {
    const std::size_t start = csv_.size();
    for (const std::size_t column : columns_) {
      if (values_[column].is_null()) {
        table_.fields[column].write_csv_null(csv_);
      } else {
        table_.fields[column].write_csv(csv_, values_[column].value());
      }
      csv_ += ',';
    }
    if (load_.staging.marks_deletes) csv_.append({is_delete, ','});
    csv_.back() = '\n';
    if (csv_.size() - start > longest_line) {
      csv_.resize(start);
      return false;
    }
    if (++load_.rows_in_files % rows_per_file_ == 0) end_file();
    return true;
  }

  void end_file() {
    if (!csv_.empty()) load_.files.push_back(gzipped(csv_));
    csv_.clear();
  }

  bool add_tuple(char is_delete) {
    std::string tuple = "(";
    for (const std::size_t column : columns_) {
      const Cell value = values_[column];
      tuple += value.is_null() ? "NULL" : table_.fields[column].sql_value(value.value());
      tuple += ',';
    }
    if (load_.staging.marks_deletes) tuple += is_delete == 't' ? "true," : "false,";
    tuple.back() = ')';
    if (tuple.size() > longest_tuple) return false;

    std::vector<std::string>& lists = load_.value_lists;
    if (lists.empty() || lists.back().size() + tuple.size() > usual_value_list) {
      lists.push_back(std::move(tuple));
    } else {
      lists.back().append(",").append(tuple);
    }
    return true;
  }

  const Destination& table_;
  const std::size_t rows_per_file_;
  Load load_;
  const std::vector<std::size_t> columns_;  // Those that are staged.
  // The row at hand, by the destination's columns.
  std::vector<Cell> values_;
  std::vector<std::string> scratch_;
  bool needs_insert_ = false;
  std::vector<std::size_t> longest_deleted_;
  std::string csv_;
  std::size_t puts_ = 0;
  UnfitRows::Reasons unfit_;
};

}  // namespace

Load encode_load(const Destination& table, const WriteBatch& batch, std::size_t files) {
  LoadEncoder encoder(table, batch, files);
  for (const Row key : batch.deletes) encoder.add_delete(key);
  for (const Row row : batch.inserts) encoder.add_put(row);
  for (const Row row : batch.upserts) encoder.add_put(row);
  return std::move(encoder).finish();
}

std::string gzipped(std::string_view bytes) {
  constexpr int fastest = 1;
  const Handle<libdeflate_compressor, libdeflate_free_compressor> compressor(
      libdeflate_alloc_compressor(fastest));
  if (!compressor) throw std::bad_alloc{};
  const std::size_t room = libdeflate_gzip_compress_bound(compressor.get(), bytes.size());
  const auto packed = std::make_unique_for_overwrite<char[]>(room);
  return {packed.get(), libdeflate_gzip_compress(compressor.get(), bytes.data(), bytes.size(),
                                                 packed.get(), room)};
}

}  // namespace rowtide::redshift
