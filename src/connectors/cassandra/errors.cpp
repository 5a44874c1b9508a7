#include "connectors/cassandra/errors.h"

#include <fmt/core.h>

#include "connectors/cassandra/statements.h"

namespace rowtide::cassandra {
namespace {

using cql::Fault;

Problem transient(std::string_view what, std::string summary, std::string fix) {
  return {.code = fmt::format("cassandra.{}", what),
          .summary = std::move(summary),
          .fix = std::move(fix),
          .retry = Retry::with_backoff};
}

Problem permanent(std::string_view what, std::string summary, std::string fix) {
  Problem problem = transient(what, std::move(summary), std::move(fix));
  problem.retry = Retry::after_fix;
  return problem;
}

// "User ada has no MODIFY permission on <table shop.orders> or any of its parents"
Problem permission_problem(std::string_view message, const Endpoint& endpoint,
                           const TableName& table) {
  for (const std::string_view permission : {"SELECT", "MODIFY", "CREATE", "ALTER", "DROP"}) {
    if (!message.contains(fmt::format(" no {} permission", permission))) continue;
    return permanent(
        "permission_denied",
        fmt::format("The Cassandra role lacks {} for {}.", permission, to_string(table)),
        "As an administrator, run: " + grant_statement(permission, table, endpoint.user));
  }
  return permanent("permission_denied", "The Cassandra role lacks a permission.",
                   "Run the grants that `rowtide plan` prints.");
}

std::optional<Problem> connection_problem(Fault fault, const Endpoint& endpoint) {
  const std::string url = to_string(endpoint);
  switch (fault) {
    case Fault::cannot_connect:
      return transient("connect_failed", fmt::format("Cannot connect to {}.", url),
                       "Check the hosts and ports, that the nodes are up, and whether they need "
                       "`tls`.");
    case Fault::bad_tls_file:
      return permanent("bad_tls_file", "A TLS file cannot be read.",
                       "Check its path, that it is in PEM form, and `tls_key_password`.");
    case Fault::tls:
      return permanent("tls_failed", fmt::format("No TLS connection could be made to {}.", url),
                       "Check that the nodes use TLS, `tls_ca_file`, `tls_certificate_file`, and "
                       "that each node's certificate has its name or address.");
    case Fault::password_in_clear:
      return permanent(
          "password_in_clear",
          fmt::format("Rowtide will not send the password to {} in the clear.", url),
          "Set `tls: true`. If the nodes have no TLS and the network is safe, set `tls: false`.");
    case Fault::login:
      return permanent("login_failed", fmt::format("Cannot log in to {}.", url),
                       "Check the user and the password, and that the role has LOGIN = true.");
    case Fault::malformed:
    case Fault::protocol:
      return permanent("protocol_error", fmt::format("Cannot talk to {}.", url),
                       "Check that the port is the native protocol's (usually 9042), and `tls` and "
                       "`protocol_version`.");
    case Fault::connection_lost:
      return transient("connection_lost", "The connection to Cassandra was lost.",
                       "Check the nodes' logs and the network.");
    default:
      return std::nullopt;
  }
}

Problem request_problem(Fault fault, const Endpoint& endpoint) {
  switch (fault) {
    case Fault::no_answer:
    case Fault::replica_timeout:
      return transient("timeout", "Cassandra did not answer in time.",
                       "Check the nodes' load. If it goes on, lower `max_requests` or raise "
                       "`timeout`.");
    case Fault::overloaded:
      return transient("overloaded", "Cassandra is overloaded.",
                       "If it goes on, lower `max_requests` or `copy.writers`.");
    case Fault::unavailable:
    case Fault::bootstrapping:
      return transient(
          "too_few_replicas",
          fmt::format("Too few replicas are alive for {}.", endpoint.settings.text("consistency")),
          "Start the nodes that `nodetool status` shows as down, or lower "
          "`consistency`.");
    case Fault::truncate:
      return transient(
          "truncate_failed", "Cassandra could not empty the table.",
          "TRUNCATE needs every node. Start those that `nodetool status` shows as down.");
    case Fault::invalid:
    case Fault::refused:
      return permanent("refused", "Cassandra refused a statement.",
                       "Run `rowtide check`, and look at the table and the server's guardrails.");
    default:
      return transient("server_error", "Cassandra could not carry out a request.",
                       "Look in the nodes' logs.");
  }
}

}  // namespace

Problem problem_for(const cql::Failure& failure, const Endpoint& endpoint, const TableName& table) {
  const Fault fault = failure.fault();
  const std::string message = failure.what();
  if (fault == Fault::datacenter_needed) {
    return permanent("datacenter_needed", "The Cassandra cluster has several datacenters.",
                     fmt::format("Set `datacenter` to one of: {}.", message));
  }
  if (fault == Fault::wrong_datacenter) {
    return permanent("wrong_datacenter",
                     fmt::format("The Cassandra cluster has no datacenter named {}.",
                                 endpoint.settings.text("datacenter")),
                     fmt::format("Set `datacenter` to one of: {}.", message));
  }
  if (fault == Fault::unknown_keyspace) {
    return permanent(
        "unknown_keyspace", fmt::format("Cassandra has no keyspace named {}.", message),
        fmt::format("Check its spelling and letter case, or make it: CREATE KEYSPACE {} "
                    "WITH replication = {{'class': 'NetworkTopologyStrategy', "
                    "'replication_factor': 3}};",
                    cql::quote_name(message)));
  }
  Problem problem =
      fault == Fault::unauthorized
          ? permission_problem(message, endpoint, table)
          : connection_problem(fault, endpoint).value_or(request_problem(fault, endpoint));
  problem.cause = message;
  return problem;
}

std::string grant_statement(std::string_view permission, const TableName& table,
                            std::string_view role) {
  const std::string resource = permission == "CREATE" || table.name.empty()
                                   ? "KEYSPACE " + cql::quote_name(table.schema)
                                   : "TABLE " + quote_table(table);
  return fmt::format("GRANT {} ON {} TO {};", permission, resource, cql::quote_name(role));
}

}  // namespace rowtide::cassandra
