#include "connectors/cassandra/reader.h"

#include <algorithm>
#include <array>
#include <functional>
#include <utility>
#include <vector>

#include "connectors/cassandra/statements.h"
#include "sdk/batcher.h"

namespace rowtide::cassandra {
namespace {

// Turns the rows of a SELECT into batches in stored form.
class StoredRows {
 public:
  StoredRows(const TableLayout& layout, Reader::Detail detail, BatchLimit limit,
             const RowSink& sink)
      : layout_(layout),
        cells_(1 + (detail == Reader::Detail::rows ? layout.fields().size() : 0)),
        batcher_(cells_.size(), limit, sink) {}

  void add(const Rows& selected) {
    for (const Row row : selected) {
      if (!layout_.is_in_scope(row)) continue;
      layout_.address_of_stored(address_, row);
      cells_.front() = Cell(address_);
      for (std::size_t field = 0; field + 1 < cells_.size(); ++field) {
        cells_[1 + layout_.fields()[field].in_row] = row[field];
      }
      batcher_.add(cells_);
    }
  }

  void flush() { batcher_.flush(); }

 private:
  const TableLayout& layout_;
  std::string address_;
  std::vector<Cell> cells_;
  Batcher batcher_;
};

class CassandraReader final : public Reader {
 public:
  CassandraReader(Database& database, TableLayout layout)
      : database_(database), layout_(std::move(layout)) {}

  Rows stored_form(const Rows& rows, Stop /*stop*/) override {
    std::vector<CqlType> types(layout_.fields().size());
    for (const TableLayout::Field& field : layout_.fields()) types[field.in_row] = field.type;
    Rows stored(1 + types.size());
    stored.reserve(rows.size());
    for (const Row row : rows) {
      layout_.address_of_row(scratch_, row);
      stored.push_copy(Cell(scratch_));
      for (std::size_t column = 0; column < types.size(); ++column) {
        stored.push_copy(stored_cell(types[column], row[column]));
      }
    }
    return stored;
  }

  Rows addresses(const Rows& keys, Stop /*stop*/) override { return layout_.addresses_of(keys); }

  std::string describe(std::string_view address) const override {
    return layout_.describe(address);
  }

  bool is_empty(Stop stop) override {
    bool empty = true;
    const auto look = [&](const Rows& page) {
      for (const Row row : page) empty = empty && !layout_.is_in_scope(row);
      return empty;
    };
    read_pages(Detail::addresses, std::size_t{1} << 20, look, stop);
    return empty;
  }

  void scan(Detail detail, BatchLimit limit, const RowSink& sink, Stop stop) override {
    StoredRows stored(layout_, detail, limit, sink);
    const auto add = [&](const Rows& page) {
      stored.add(page);
      return true;
    };
    read_pages(detail, limit.bytes, add, stop);
    stored.flush();
  }

  void fetch(const Rows& addresses, Detail detail, BatchLimit limit, const RowSink& sink,
             Stop stop) override {
    std::vector<cql::Binding> keys;
    for (const Row address : addresses) {
      if (TableLayout::is_storable(address[0].value())) keys.push_back(address[0].value());
    }
    std::vector<cql::Call> calls;
    for (const cql::Binding& key : keys) calls.push_back({{&key, 1}, layout_.token_of(key)});

    StoredRows stored(layout_, detail, limit, sink);
    const std::vector<std::string> columns = columns_for(detail);
    const auto add = [&](const cql::Call&, cql::Response response) {
      stored.add(response.take_rows(columns.size()));
    };
    database_.on(layout_.table(), [&] {
      const cql::Statement select = database_.cluster().connection(stop)->prepare(
          select_statement(layout_.table(), columns, layout_.key().columns()), stop);
      cql::dispatch(database_.cluster(), database_.reading(select, layout_.table()), calls, add,
                    stop);
    });
    stored.flush();
  }

 private:
  // Valid until the next call.
  Cell stored_cell(CqlType type, Cell cell) {
    if (cell.is_null() || (type.form == CqlType::Form::list && cell.value() == "{}")) return {};
    scratch_.clear();
    return append_value(scratch_, type, cell.value()) ? Cell::unchanged() : Cell(scratch_);
  }

  std::vector<std::string> columns_for(Detail detail) const {
    return detail == Detail::rows ? layout_.names() : layout_.key().columns();
  }

  // Scans the table while `visit` returns true. The protocol sizes pages in rows, so they start
  // small and grow while they stay within `page_bytes`.
  void read_pages(Detail detail, std::size_t page_bytes,
                  const std::function<bool(const Rows&)>& visit, Stop stop) {
    constexpr std::size_t most_rows = 5000;
    const std::vector<std::string> columns = columns_for(detail);
    const cql::Statement select{select_statement(layout_.table(), columns, {})};
    cql::Job job = database_.reading(select, layout_.table());
    Rows page;
    const auto keep = [&](const cql::Call&, cql::Response response) {
      page = response.take_rows(columns.size());
      job.parameters.paging_state = std::move(response.paging_state);
    };
    for (std::size_t rows = 8;;) {
      job.parameters.page_size = static_cast<std::int32_t>(rows);
      database_.on(layout_.table(), [&] {
        cql::dispatch(database_.cluster(), job, std::array{cql::Call{}}, keep, stop);
      });
      if (!visit(page) || job.parameters.paging_state.empty()) return;
      const std::size_t would_fit = rows * page_bytes / (1 + page.bytes());
      rows = std::clamp<std::size_t>(would_fit, 1, std::min(8 * rows, most_rows));
    }
  }

  Database& database_;
  const TableLayout layout_;
  std::string scratch_;
};

}  // namespace

std::unique_ptr<Reader> make_reader(Database& database, TableLayout layout) {
  return std::make_unique<CassandraReader>(database, std::move(layout));
}

}  // namespace rowtide::cassandra
