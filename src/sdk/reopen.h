#pragma once

#include <stdexcept>

namespace rowtide {

// The lane must look at both tables afresh before it goes on.
class Reopen : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The source table is no longer as the lane knows it.
class SchemaChanged : public Reopen {
 public:
  SchemaChanged() : Reopen("the source table has changed") {}
};

// A document has a field that no column stands for. Source::infer_columns() now includes it.
class NewColumns : public SchemaChanged {};

}  // namespace rowtide
