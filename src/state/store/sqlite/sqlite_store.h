#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "state/store/store.h"

namespace rowtide {

// One pipeline's part of the embedded store. All pipelines of a state folder share the file.
std::unique_ptr<Store> open_sqlite_store(const std::filesystem::path& file, std::string pipeline);

// The pipelines that have a record in the store, of their own or of an entity.
std::vector<std::string> pipelines_in_store(const std::filesystem::path& file);

}  // namespace rowtide
