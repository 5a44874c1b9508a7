#pragma once

#include <chrono>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>

#include "base/stop.h"
#include "clients/cql/transport.h"

namespace rowtide::cql {

// A logged-in channel to one node. Safe to call from several threads.
class Connection {
 public:
  Connection(Transport& transport, Address address, Version version, const ClusterOptions& options,
             Stop stop);

  const Address& address() const { return address_; }
  Channel& channel() const { return *channel_; }

  // Closes the channel because an answer is overdue. The protocol has no other way to free the
  // request's stream id.
  void give_up(std::chrono::milliseconds waited) const;

  // These wait for the answer, throw any failure, and never try again.
  Response call(const Request& request, std::chrono::milliseconds timeout, Stop stop) const;
  Statement prepare(std::string text, Stop stop) const;
  Response run(std::string text, const Parameters& parameters, Stop stop) const;
  // Reads a small system table in one page. Throws unless the rows have `width` columns.
  Rows select(std::string text, std::size_t width, std::initializer_list<std::string_view> values,
              Stop stop) const;

 private:
  struct Close {
    std::shared_ptr<Channel> owner;
    void operator()(Channel* channel) const;
  };

  void log_in(const ClusterOptions& options, Stop stop) const;

  Address address_;
  std::chrono::milliseconds timeout_;
  std::unique_ptr<Channel, Close> channel_;
};

}  // namespace rowtide::cql
