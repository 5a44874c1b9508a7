#pragma once

#include <string>
#include <string_view>

#include "base/pool.h"
#include "clients/curl/client.h"
#include "clients/s3/credentials.h"
#include "clients/s3/http.h"
#include "clients/s3/settings.h"

namespace rowtide::s3 {

// One S3 bucket. Safe to call from several threads. A request that fails transiently is tried up to
// five times, and then or on any other failure it throws Error.
class Bucket {
 public:
  static constexpr std::size_t requests_at_once = 4;

  // Does no network I/O. `settings` must outlive it.
  explicit Bucket(const Settings& settings);

  const Location& location() const { return location_; }
  Credentials credentials(Stop stop) { return credentials_.current(stop); }

  // Checks access by listing the prefix. HeadBucket is not used, because its refusals give no
  // reason.
  void try_listing(Stop stop);
  void put(const std::string& key, std::string_view content, Stop stop);
  // For small objects only.
  std::string get(const std::string& key, Stop stop);
  // Safe to repeat.
  void remove(const std::string& key, Stop stop);

 private:
  std::string url_for(const std::string& key) const;
  Response send(const Request& request, std::string_view right, Stop stop);
  Response send_once(Request request, Stop stop);
  void put_in_parts(const std::string& key, std::string_view content, Stop stop);

  Location location_;
  std::string ca_file_;
  std::size_t part_size_;
  CredentialCache credentials_;
  Pool<curl::Client> clients_;
};

}  // namespace rowtide::s3
