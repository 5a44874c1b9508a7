#pragma once

#include <gtest/gtest.h>

#include <array>
#include <cstdlib>

#include "base/log.h"
#include "cluster/membership/claims.h"
#include "cluster/servers.h"
#include "connectors/kafka/connector.h"
#include "connectors/postgres/connector.h"

// The PostgreSQL and Kafka that `./dev test unit` starts.

namespace rowtide::cluster {

inline Endpoint server_in(const char* variable, const auto& read_url) {
  static const std::array connectors{postgres::connector(), kafka::connector()};
  // Before any thread starts, because ThreadSanitizer cannot see how spdlog guards its set-up.
  log::debug("test", "");
  const char* url = std::getenv(variable);
  if (url == nullptr) throw std::runtime_error(std::string(variable) + " names no server");
  return read_url(url, LoadContext{connectors});
}

inline Endpoint test_brokers() { return server_in("ROWTIDE_TEST_JOURNAL", read_journal_url); }

inline std::shared_ptr<Database> empty_database() {
  const Endpoint server = server_in("ROWTIDE_TEST_STORE", read_store_url);
  postgres::Connection(server, postgres::Connection::Mode::sql, {})
      .run("SET client_min_messages = error; DROP SCHEMA IF EXISTS rowtide CASCADE", {});
  return std::make_shared<Database>(server, std::stop_token());
}

// As much of a hub as it takes to hold claims.
struct Holder {
  explicit Holder(std::shared_ptr<Database> shared) : database(std::move(shared)) {}
  ~Holder() {
    claims.clear();
    lease.sign_off();
  }
  Holder(const Holder&) = delete;
  Holder& operator=(const Holder&) = delete;

  // As if it had been frozen for that long.
  void expire() const {
    database->ask("UPDATE hubs SET expires = now() WHERE id = $1", {lease.id()});
  }

  const std::shared_ptr<Database> database;
  ClaimReleaser releaser{*database};
  Lease lease{*database, {"test", "", "brokers"}, {}};
  std::map<std::string, std::unique_ptr<Claim>> claims;
};

inline std::string code_thrown_by(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.problem().code;
  }
  return "no error";
}

}  // namespace rowtide::cluster
