#include "base/random_id.h"

#include <fmt/core.h>

#include <random>

namespace rowtide {

std::string random_id() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

}  // namespace rowtide
