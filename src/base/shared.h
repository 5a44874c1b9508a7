#pragma once

#include <cstddef>
#include <initializer_list>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

namespace rowtide {

// A pipeline may have ten thousand tables, and describes each in many places. These types hold a
// value that never changes, so their copies share it. Otherwise they behave as values.

// Like std::optional, but it takes no room for the value that it lacks.
template <typename T>
class Shared {
 public:
  using value_type = T;

  Shared() = default;
  // NOLINTBEGIN(google-explicit-constructor): they convert as std::optional does.
  Shared(std::nullopt_t /*none*/) {}
  Shared(T value) : value_(std::make_shared<const T>(std::move(value))) {}
  Shared(std::optional<T> value) : Shared(value ? Shared(std::move(*value)) : Shared()) {}
  // NOLINTEND(google-explicit-constructor)
  explicit Shared(std::shared_ptr<const T> value) : value_(std::move(value)) {}

  bool has_value() const { return value_ != nullptr; }
  explicit operator bool() const { return has_value(); }
  const T& operator*() const { return *value_; }
  const T* operator->() const { return value_.get(); }

  void reset() { value_.reset(); }

  // `part` is within the value. The result keeps the whole value alive.
  template <typename Part>
  Shared<Part> share(const Part& part) const {
    return Shared<Part>(std::shared_ptr<const Part>(value_, &part));
  }

  // Replaces the value with a copy that `change` has altered. There must be a value.
  void update(const auto& change) {
    T changed = *value_;
    change(changed);
    *this = std::move(changed);
  }

  bool operator==(const Shared& other) const {
    return value_ == other.value_ || (value_ && other.value_ && *value_ == *other.value_);
  }

 private:
  std::shared_ptr<const T> value_;
};

// Like a const std::vector.
template <typename T>
class SharedList {
 public:
  using value_type = T;

  SharedList() = default;
  // NOLINTBEGIN(google-explicit-constructor): it stands wherever a vector does.
  SharedList(std::vector<T> items) {
    items.shrink_to_fit();
    items_ = std::make_shared<const std::vector<T>>(std::move(items));
  }
  SharedList(std::initializer_list<T> items) : SharedList(std::vector<T>(items)) {}
  operator const std::vector<T>&() const { return items(); }
  // NOLINTEND(google-explicit-constructor)

  const std::vector<T>& items() const {
    static const std::vector<T> none;
    return items_ ? *items_ : none;
  }
  auto begin() const { return items().begin(); }
  auto end() const { return items().end(); }
  const T* data() const { return items().data(); }
  std::size_t size() const { return items().size(); }
  bool empty() const { return items().empty(); }
  const T& operator[](std::size_t index) const { return items()[index]; }
  const T& front() const { return items().front(); }

  // `item` is one of the list's own. The result keeps the whole list alive.
  Shared<T> share(const T& item) const {
    return Shared<T>(std::shared_ptr<const T>(items_, &item));
  }

  // Replaces the list with a copy that `change` has altered.
  void update(const auto& change) {
    std::vector<T> changed = items();
    change(changed);
    *this = std::move(changed);
  }

  bool operator==(const SharedList& other) const {
    return items_ == other.items_ || items() == other.items();
  }

 private:
  std::shared_ptr<const std::vector<T>> items_;
};

}  // namespace rowtide
