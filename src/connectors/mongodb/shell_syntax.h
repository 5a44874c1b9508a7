#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "clients/bson/bson.h"

namespace rowtide::mongodb {

// One step of db.orders.find({...}).limit(5)
struct ShellStep {
  std::string name;
  bool is_call = false;
  std::vector<Bson> arguments;
};

// Reads the steps after `db`. Nothing is evaluated: an argument is a literal of JavaScript or of
// Extended JSON, or one of the shell's constructors, such as ObjectId("..."). Throws Error
// "query.invalid".
std::vector<ShellStep> read_shell_steps(std::string_view text);

}  // namespace rowtide::mongodb
