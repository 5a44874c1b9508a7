#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace rowtide {

// A view of one value in its canonical encoding, or NULL, or a value that the log left out.
class Cell {
 public:
  constexpr Cell() = default;
  constexpr explicit Cell(std::string_view value)
      : data_(value.data()),
        size_(static_cast<std::uint32_t>(value.size())),
        state_(State::value) {}

  static constexpr Cell null() { return {}; }
  static constexpr Cell unchanged() {
    Cell cell;
    cell.state_ = State::unchanged;
    return cell;
  }
  // A value from the journal to which its column's mask has already been applied.
  static constexpr Cell masked(std::string_view value) {
    Cell cell(value);
    cell.is_masked_ = true;
    return cell;
  }

  constexpr bool has_value() const { return state_ == State::value; }
  constexpr bool is_null() const { return state_ == State::null; }
  constexpr bool is_unchanged() const { return state_ == State::unchanged; }
  constexpr bool is_masked() const { return is_masked_; }
  // Empty unless has_value().
  constexpr std::string_view value() const { return {data_, size_}; }

  // This cell, pointing at a copy of its value.
  constexpr Cell at(std::string_view copy) const { return is_masked_ ? masked(copy) : Cell(copy); }

  constexpr bool operator==(const Cell& other) const {
    return state_ == other.state_ && value() == other.value();
  }

 private:
  enum class State : std::uint8_t { null, value, unchanged };

  const char* data_ = "";
  std::uint32_t size_ = 0;
  State state_ = State::null;
  bool is_masked_ = false;
};

using Row = std::span<const Cell>;

// Bytes that stay where they are until the arena is destroyed, even if it is moved.
class Arena {
 public:
  std::span<char> allocate(std::size_t size) {
    if (size > free_.size()) grow(size);
    const std::span<char> piece = free_.first(size);
    free_ = free_.subspan(size);
    used_ += size;
    return piece;
  }
  std::string_view keep(std::string_view bytes);
  std::size_t used() const { return used_; }

 private:
  void grow(std::size_t at_least);

  std::vector<std::unique_ptr<char[]>> blocks_;
  std::span<char> free_;
  std::size_t used_ = 0;
};

// Rows of one width, with no allocation per row or cell. A cell points either into this object's
// arena or into something that outlives it, so selecting rows and columns copies no values.
class Rows {
 public:
  class Iterator {
   public:
    Iterator(const Cell* first, std::size_t width) : first_(first), width_(width) {}
    Row operator*() const { return {first_, width_}; }
    Iterator& operator++() {
      first_ += width_;
      return *this;
    }
    bool operator==(const Iterator&) const = default;

   private:
    const Cell* first_;
    std::size_t width_;
  };

  Rows() = default;
  explicit Rows(std::size_t width) : width_(width) {}

  std::size_t width() const { return width_; }
  std::size_t size() const { return cells_.size() / width_; }
  bool empty() const { return cells_.empty(); }
  Row operator[](std::size_t index) const { return Row(cells_).subspan(index * width_, width_); }
  Iterator begin() const { return {cells_.data(), width_}; }
  Iterator end() const { return {cells_.data() + cells_.size(), width_}; }

  // The memory that these rows own, not counting borrowed values.
  std::size_t bytes() const { return arena_.used() + cells_.size() * sizeof(Cell); }
  Arena& arena() { return arena_; }
  void reserve(std::size_t rows) { cells_.reserve(rows * width_); }

  // Adds the next cell of the row being built, borrowing its value.
  void push(Cell cell) { cells_.push_back(cell); }
  // Like push(), but copies the value.
  void push_copy(Cell cell) { push(cell.has_value() ? cell.at(arena_.keep(cell.value())) : cell); }
  // Adds a whole row, borrowing its values.
  void append(Row row) { cells_.insert(cells_.end(), row.begin(), row.end()); }
  void append_copy(Row row);
  // Adds the given columns of `row`, borrowing their values.
  void append(Row row, std::span<const std::size_t> columns);
  // Forgets all but the first `rows` rows, and any row half built.
  void truncate(std::size_t rows) { cells_.resize(rows * width_); }

  // Rows that borrow from this object.
  Rows slice(std::size_t first, std::size_t count) const;
  Rows project(std::span<const std::size_t> columns) const;

 private:
  std::size_t width_ = 1;
  std::vector<Cell> cells_;
  Arena arena_;
};

// A batch is full once it reaches either limit. One row may exceed `bytes`.
struct BatchLimit {
  std::size_t rows = 0;
  std::size_t bytes = 0;

  bool operator==(const BatchLimit&) const = default;

  bool reached_by(const Rows& batch) const {
    return batch.bytes() >= bytes || batch.size() >= rows;
  }
};

// Receives batches that own their values and are not empty. May block, and may throw.
using RowSink = std::function<void(Rows)>;

}  // namespace rowtide
