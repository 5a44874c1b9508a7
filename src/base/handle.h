#pragma once

#include <cstdio>
#include <memory>

namespace rowtide {

template <auto release>
struct ReleaseWith {
  void operator()(auto* handle) const noexcept { release(handle); }
};

// Owns a C library's handle: Handle<PGconn, PQfinish>.
template <typename T, auto release>
using Handle = std::unique_ptr<T, ReleaseWith<release>>;

struct CloseFile {
  void operator()(std::FILE* file) const noexcept { static_cast<void>(std::fclose(file)); }
};

using File = std::unique_ptr<std::FILE, CloseFile>;

}  // namespace rowtide
