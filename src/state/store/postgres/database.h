#pragma once

#include <atomic>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>

#include "clients/pg/connection.h"

namespace rowtide::cluster {

using Parameters = std::initializer_list<std::string_view>;

// A connection to the cluster's store. Parameters are bytes, so a statement declares each as text,
// text[] or bytea. One thread at a time.
class StoreSession final : public postgres::Connection {
 public:
  // `outages` counts the connections that have been found dead. When it rises, the pool drops its
  // idle connections, which are probably dead too.
  StoreSession(const Endpoint& endpoint, std::atomic<std::uint64_t>& outages, Stop stop);

  // Throws Error "cluster.fenced" if a write has lost its claim, or else "cluster.store_failed".
  postgres::Result ask(const std::string& sql, Parameters parameters, Stop stop);
  // Whether a NOTIFY has come since the last call.
  bool was_notified();
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): Pool calls it by this name.
  bool reusable() { return outages_ == outages_before_ && Connection::reusable(); }

 private:
  std::atomic<std::uint64_t>& outages_;
  const std::uint64_t outages_before_ = outages_;
};

// The PostgreSQL database that a cluster's hubs share. Safe to call from several threads.
class Database {
 public:
  // Makes the tables, or brings them up to date. Throws Error.
  Database(Endpoint endpoint, Stop stop);

  // Tells this cluster's topics and group from those of others on the same brokers.
  const std::string& cluster_id() const { return cluster_id_; }

  // Runs one statement as its own transaction. See StoreSession::ask().
  postgres::Result ask(const std::string& sql, Parameters parameters, Stop stop = {}) {
    return lease(stop)->ask(sql, parameters, stop);
  }
  Pool<StoreSession>::Lease lease(Stop stop) { return pool_.lease(stop); }
  // Opens a connection outside the pool.
  std::unique_ptr<StoreSession> connect(Stop stop);

 private:
  static constexpr std::size_t pooled_sessions = 8;

  const Endpoint endpoint_;
  std::atomic<std::uint64_t> outages_ = 0;
  Pool<StoreSession> pool_;
  std::string cluster_id_;
};

// Decodes a bytea field.
std::string bytes_in(const postgres::Record& row, int field);

// The problem of a hub that acts under a claim which it has lost.
Problem fenced();

}  // namespace rowtide::cluster
