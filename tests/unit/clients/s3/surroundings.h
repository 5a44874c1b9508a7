#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <map>
#include <string>
#include <vector>

#include "clients/s3/settings.h"
#include "scratch_folder.h"

namespace rowtide::s3 {

// A home of its own, and none of the machine's AWS variables.
class Surroundings : public testing::Test {
 protected:
  Surroundings() {
    std::vector<std::string> names;
    for (char** entry = environ; *entry != nullptr; ++entry) {
      const std::string_view text = *entry;
      if (text.starts_with("AWS_")) names.emplace_back(text.substr(0, text.find('=')));
    }
    for (const std::string& name : names) unsetenv(name.c_str());
    set("HOME", home_.path());
    // Whatever goes wrong, no request can leave for a metadata service.
    set("AWS_EC2_METADATA_SERVICE_ENDPOINT", "nowhere://mock");
    std::filesystem::create_directory(home_.path() / ".aws");
  }

  static void set(const char* variable, const std::string& value) {
    setenv(variable, value.c_str(), 1);
  }

  void write(const char* file, std::string_view text) const {
    std::ofstream(home_.path() / ".aws" / file) << text;
  }

  static Settings with(const std::map<std::string_view, std::string_view>& typed) {
    const std::vector<SettingSpec> specs = bucket_settings();
    Settings settings(specs);
    for (const auto& [name, value] : typed) {
      settings.set(*std::ranges::find(specs, name, &SettingSpec::name), value);
    }
    return settings;
  }

 private:
  ScratchFolder home_;
};

}  // namespace rowtide::s3
