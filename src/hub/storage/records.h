#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "hub/json.h"
#include "hub/storage/hub_store.h"

namespace rowtide::hub {

// One collection of a store, as values of a type that has to_json and from_json.
template <typename T>
class Records {
 public:
  Records(HubStore& store, std::string_view collection) : store_(store), collection_(collection) {}

  std::optional<T> find(std::string_view key) const {
    const auto text = store_.get(collection_, key);
    if (!text) return std::nullopt;
    return std::optional<T>(std::in_place, parse(*text));
  }

  std::vector<T> all() const {
    std::vector<T> values;
    for (const auto& record : store_.list(collection_)) values.push_back(parse(record.value));
    return values;
  }

  void put(std::string_view key, const T& value) const {
    store_.put(collection_, key, to_line(Json(value)));
  }

  bool remove(std::string_view key) const { return store_.remove(collection_, key); }

  void remove_if(const auto& is_unwanted) const {
    for (const auto& record : store_.list(collection_)) {
      if (is_unwanted(parse(record.value))) remove(record.key);
    }
  }

 private:
  static T parse(std::string_view text) { return Json::parse(text).get<T>(); }

  HubStore& store_;
  std::string_view collection_;
};

}  // namespace rowtide::hub
