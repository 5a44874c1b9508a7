#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/mutex.h"
#include "clients/s3/bucket.h"
#include "connectors/redshift/connection.h"
#include "connectors/redshift/statements.h"

namespace rowtide::redshift {

// pipeline/entity/
std::string entity_folder(const TableMapping& mapping);

// The files of one load, in S3.
class Upload {
 public:
  // The files' keys start with the bucket's prefix and then `start`. Borrows the bucket.
  Upload(s3::Bucket& bucket, const std::string& start);

  // Several files get a manifest.
  void send(std::span<const std::string> files, Stop stop);
  // After send(): the key of the only file, or of the manifest.
  const std::string& key() const { return key_; }

  // Throws unless just `rows` arrive. If COPY fails, it rolls back to find out why.
  void copy(Connection& connection, const Staging& staging, std::size_t rows,
            const Settings& settings, Stop stop);

  // Deletes what was sent. Returns a warning if it cannot.
  std::optional<Problem> remove(Stop stop);

 private:
  void put(const std::string& key, std::string_view content, Stop stop);
  Problem explain_failure(Connection& connection, const ServerError& error, Stop stop) const;

  s3::Bucket& bucket_;
  std::string id_;
  std::string stem_;
  std::string key_;
  bool has_manifest_ = false;
  Mutex mutex_;
  std::vector<std::string> sent_ GUARDED_BY(mutex_);
};

}  // namespace rowtide::redshift
