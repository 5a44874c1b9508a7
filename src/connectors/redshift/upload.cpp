#include "connectors/redshift/upload.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <utility>

#include "base/random_id.h"
#include "base/threads.h"
#include "sdk/sql/text.h"

namespace rowtide::redshift {
namespace {

// Short, because sys_load_error_detail keeps only 256 characters of a file's name.
std::string folder_name(std::string name) {
  const auto is_odd = [](unsigned char c) {
    return !absl::ascii_isalnum(c) && c != '.' && c != '-';
  };
  std::ranges::replace_if(name, is_odd, '_');
  return name.substr(0, 64) + '/';
}

Problem without_secrets(Problem problem, const s3::Credentials& credentials) {
  for (const std::string& secret : {credentials.token, credentials.secret}) {
    if (!secret.empty()) absl::StrReplaceAll({{secret, "***"}}, &problem.cause);
  }
  return problem;
}

// Redshift's record of why a load failed. Empty if it cannot be read, which must not hide the
// failure itself.
Result load_errors(Connection& connection, std::string_view load_id, Stop stop) {
  const std::string query = fmt::format(
      "SELECT line_number, column_name, error_code, error_message FROM sys_load_error_detail "
      "WHERE file_name LIKE '%{}%' ORDER BY line_number LIMIT 10",
      load_id);
  try {
    connection.run("ROLLBACK", stop);
    return connection.run(query, stop);
  } catch (const ServerError&) {
    return Result();
  }
}

}  // namespace

std::string entity_folder(const TableMapping& mapping) {
  return folder_name(mapping.owner.substr(0, mapping.owner.find('/'))) +
         folder_name(mapping.source_table.schema + '.' + mapping.source_table.name);
}

Upload::Upload(s3::Bucket& bucket, const std::string& start)
    : bucket_(bucket), id_(random_id()), stem_(bucket.location().prefix + start + id_) {}

void Upload::send(std::span<const std::string> files, Stop stop) {
  const auto key_of = [&](std::size_t file) { return fmt::format("{}.{}.csv.gz", stem_, file); };
  for_each_in_parallel(
      files.size(), s3::Bucket::requests_at_once,
      [&](std::size_t file, Stop group_stop) { put(key_of(file), files[file], group_stop); }, stop);
  has_manifest_ = files.size() > 1;
  key_ = has_manifest_ ? stem_ + ".manifest" : key_of(0);
  if (!has_manifest_) return;

  nlohmann::json entries;
  for (std::size_t file = 0; file < files.size(); ++file) {
    entries.push_back({{"url", bucket_.location().uri(key_of(file))}, {"mandatory", true}});
  }
  put(key_, nlohmann::json{{"entries", entries}}.dump(), stop);
}

void Upload::put(const std::string& key, std::string_view content, Stop stop) {
  bucket_.put(key, content, stop);
  const Lock lock(mutex_);
  sent_.push_back(key);
}

void Upload::copy(Connection& connection, const Staging& staging, std::size_t rows,
                  const Settings& settings, Stop stop) {
  const CopySource source{.uri = bucket_.location().uri(key()),
                          .is_manifest = has_manifest_,
                          .region = bucket_.location().region,
                          .credentials = bucket_.credentials(stop)};
  try {
    connection.run(copy_into(staging, source, settings), stop);
  } catch (const ServerError& error) {
    if (error.is_conflict()) throw;
    throw Error(without_secrets(explain_failure(connection, error, stop), source.credentials));
  }
  const std::string loaded = connection.select("pg_last_copy_count()", stop);
  if (loaded == std::to_string(rows)) return;
  throw Error({.code = "redshift.load_count",
               .summary = "COPY did not load the rows that Rowtide sent, so none was applied.",
               .cause = fmt::format("It loaded {} rows of {}.", loaded, rows),
               .fix = "Rowtide tries again. If it repeats, see what else writes to s3_prefix.",
               .retry = Retry::with_backoff});
}

Problem Upload::explain_failure(Connection& connection, const ServerError& error, Stop stop) const {
  Problem failure = error.problem();
  if (!error.is_unforeseen()) return failure;
  failure.code = "redshift.load_failed";
  failure.summary =
      fmt::format("Redshift could not load from the bucket {}.", bucket_.location().bucket);
  failure.fix =
      "Check that iam_role, or else Rowtide's own AWS credentials, may list the bucket "
      "and get its objects, and that Redshift can reach S3.";
  const Result faults = load_errors(connection, id_, stop);
  if (faults.empty()) return failure;

  const auto field = [](Record fault, int at) { return pg::on_one_line(fault.text(at)); };
  const auto describe = [&](Record fault) {
    return fmt::format("Line {}, column {}: error {}, {}", field(fault, 0), field(fault, 1),
                       field(fault, 2), field(fault, 3));
  };
  failure.cause += ' ' + sql::list(faults, describe, "; ");
  failure.column = field(faults.front(), 1);
  if (!failure.column.empty()) {
    failure.fix = "Correct the row on the source, or change the target's column.";
    failure.retry = Retry::without_row;
  }
  return failure;
}

std::optional<Problem> Upload::remove(Stop stop) {
  Lock lock(mutex_);
  const std::vector<std::string> sent = std::exchange(sent_, {});
  lock.unlock();
  try {
    for (const std::string& key : sent) bucket_.remove(key, stop);
    return std::nullopt;
  } catch (const Error& error) {
    const s3::Location& location = bucket_.location();
    return Problem{
        .code = "s3.cannot_delete",
        .summary =
            fmt::format("Files that have been used stay in {}.", location.uri(location.prefix)),
        .cause = error.problem().summary,
        .fix =
            "Allow s3:DeleteObject there, or add a lifecycle rule that expires them after a day."};
  }
}

}  // namespace rowtide::redshift
