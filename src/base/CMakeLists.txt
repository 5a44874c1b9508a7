rowtide_module(base LIBRARIES Threads::Threads spdlog::spdlog absl::strings PkgConfig::pcre2)
