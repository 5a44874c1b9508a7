#include "api/console/files.h"

namespace rowtide::console {

std::span<const File> files() { return {}; }

}  // namespace rowtide::console
