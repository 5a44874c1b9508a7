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

// Reads the steps that follow `db`. The shell's `use` and `show` come back as the calls that do the
// same. Nothing is evaluated: an argument is a JavaScript or Extended JSON literal, or one of the
// shell's constructors such as ObjectId("..."). Throws Error "query.invalid".
std::vector<ShellStep> read_shell_steps(std::string_view text);

}  // namespace rowtide::mongodb
