#include "connectors/redshift/preflight.h"

#include <array>
#include <functional>
#include <utility>

#include "clients/s3/errors.h"
#include "connectors/redshift/load.h"
#include "connectors/redshift/table_plan.h"
#include "connectors/redshift/upload.h"
#include "sdk/checks.h"

namespace rowtide::redshift {
namespace {

class WarehouseChecker {
 public:
  explicit WarehouseChecker(Warehouse& warehouse)
      : warehouse_(warehouse), settings_(warehouse.settings()) {}

  std::vector<Check> run(Stop stop) && {
    if (settings_.flag("alter_table_append") && staging_schema(settings_).empty()) {
      checks_.push_back(
          Check::failed("the settings agree",
                        {.code = "redshift.bad_setting",
                         .summary = "ALTER TABLE APPEND cannot take rows from a temporary table.",
                         .fix = "Set staging_schema, or turn alter_table_append off."}));
    }
    // A connection of its own, so that the check ends within `connect_timeout` even if every pooled
    // one is stuck.
    const auto connect = [&] { connection_.emplace(warehouse_.endpoint(), stop); };
    const auto require_grant = [&] {
      const std::array needs{temporary_tables(*connection_)};
      if (auto problem = lacking(*connection_, needs, stop)) throw Error(std::move(*problem));
    };
    const bool can_stage = attempt("connects to Redshift", connect) &&
                           attempt("the user may make temporary tables", require_grant);
    if (s3::Bucket* const bucket = warehouse_.bucket()) check_bucket(*bucket, can_stage, stop);
    return std::move(checks_);
  }

 private:
  bool attempt(std::string name, const std::function<void()>& work) {
    const bool passed = rowtide::attempt(name, checks_, work);
    if (passed) checks_.push_back(Check::passed(std::move(name)));
    return passed;
  }

  // Listing comes before writing, because some stores make a missing bucket when it is written to.
  void list(s3::Bucket& bucket, Stop stop) const {
    try {
      bucket.try_listing(stop);
    } catch (const s3::AccessDenied&) {
      // Only COPY needs to list, and it uses the rights of iam_role if that is set.
      if (settings_.text("iam_role").empty()) throw;
    }
  }

  void check_bucket(s3::Bucket& bucket, bool can_stage, Stop stop) {
    const std::array files{gzipped("1\n")};
    Upload probe(bucket, "check-");
    if (!attempt("the bucket can be reached", [&] { list(bucket, stop); }) ||
        !attempt("a file can be written to S3", [&] { probe.send(files, stop); })) {
      return;
    }
    const bool is_read = attempt("it can be read back", [&] {
      if (bucket.get(probe.key(), stop) == files.front()) return;
      throw Error({.code = "s3.failed",
                   .summary = "A file came back from S3 changed.",
                   .fix = "Check s3_endpoint, and any proxy in between."});
    });
    if (is_read && can_stage) attempt("Redshift can load it", [&] { load(probe, stop); });

    const std::string name = "it can be deleted";
    const std::optional<Problem> warning = probe.remove(stop);
    checks_.push_back(warning ? Check::warning(name, *warning) : Check::passed(name));
  }

  void load(Upload& probe, Stop stop) {
    const Staging staging{{.name = "rowtide_probe"}, {Field({.name = "n", .type = {"integer"}})}};
    connection_->run("BEGIN", stop);
    connection_->run(create_staging(staging), stop);
    probe.copy(*connection_, staging, 1, settings_, stop);
    connection_->run("ROLLBACK", stop);
  }

  Warehouse& warehouse_;
  const Settings& settings_;
  std::optional<Connection> connection_;
  std::vector<Check> checks_;
};

}  // namespace

std::vector<Check> check_warehouse(Warehouse& warehouse, Stop stop) {
  return WarehouseChecker(warehouse).run(stop);
}

}  // namespace rowtide::redshift
