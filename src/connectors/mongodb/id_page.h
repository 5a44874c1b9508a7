#pragma once

#include <cstddef>
#include <functional>
#include <initializer_list>

#include "clients/bson/bson.h"

namespace rowtide::mongodb {

// The first documents of a range of `_id`, in that order, whatever the types of their ids.
struct IdPage {
  // Runs `find` with these further fields, and gives the reply's cursor.
  using Find = std::function<Bson(std::initializer_list<BsonField>)>;

  // Gives a cursor whose first batch is all there is. It is empty only at the end of the range.
  Bson read(const Find& find) const;

  void continue_after(BsonView last) {
    from = last["_id"];
    skips_from = true;
  }

  Bson from;  // Missing for the start of the collection.
  Bson to;    // Left out itself. Missing for the end of the collection.
  std::size_t size = 0;
  Bson projection;
  bool skips_from = false;
};

}  // namespace rowtide::mongodb
