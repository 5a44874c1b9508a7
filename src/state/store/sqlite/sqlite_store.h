#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "state/store/store.h"

namespace rowtide {

// One pipeline's part of the embedded store. All pipelines of a state folder share the file.
std::unique_ptr<Store> open_sqlite_store(const std::filesystem::path& file, std::string pipeline);

}  // namespace rowtide
