#pragma once

#include <string>
#include <vector>

#include "base/handle.h"
#include "sdk/settings.h"

namespace rowtide::tls {

// The paths of a connection's TLS files, each empty if there is none.
struct Files {
  std::string authorities;
  std::string authorities_password;
  std::string more_authorities;
  std::string certificate;  // A key store holds the key too.
  std::string key;
  std::string key_password;
};

// Declares tls_ca_file, tls_certificate_file and the other settings that files_in() reads.
std::vector<SettingSpec> file_settings();
Files files_in(const Settings& settings);

// Presents TLS files to a driver that reads only PEM. Files in another form are converted into
// files in memory, whose paths last as long as this object. Throws Error "tls.bad_file".
class PemFiles {
 public:
  explicit PemFiles(const Files& files);

  const std::string& authorities() const { return authorities_; }
  const std::string& certificate() const { return certificate_; }
  const std::string& key() const { return key_; }

 private:
  std::string hold(const std::string& text);

  std::vector<File> held_;
  std::string authorities_;
  std::string certificate_;
  std::string key_;
};

}  // namespace rowtide::tls
