#pragma once

#include <map>
#include <set>

#include "base/mutex.h"
#include "clients/cql/cluster.h"
#include "clients/cql/messages.h"

namespace rowtide::cql {

// Three nodes with no network: 10.0.0.1 and .2 in "east", and .3 in "west". Node N has the token
// N * 100, and each datacenter has every partition on all of its nodes unless `east_replicas` is 1.
struct FakeNodes {
  struct Write {
    std::string host;
    std::string body;
  };

  std::unique_ptr<Cluster> connect(ClusterOptions options = {.datacenter = "east"}) {
    options.contacts = {{"10.0.0.1"}};
    return std::make_unique<Cluster>(
        std::move(options), [this](const auto&) { return std::make_unique<Wires>(*this); });
  }

  // Absent: the answer never comes.
  std::function<std::optional<Response>(const Write&)> on_write = [](const Write&) {
    return Response{Opcode::result};
  };
  std::string east_replicas = "2";
  std::set<std::string> down;
  std::set<std::string> prepared_on{"10.0.0.1", "10.0.0.2"};
  std::vector<Write> writes;

 private:
  class Wire final : public Channel {
   public:
    Wire(FakeNodes& nodes, std::string host) : nodes_(nodes), host_(std::move(host)) {}

    void send(const Request& request, Handler handler) override {
      const Lock lock(nodes_.mutex_);
      if (nodes_.down.contains(host_)) fail({Fault::connection_lost, "down"});
      auto response = closed_ ? Response{.failure = closed_} : nodes_.answer(host_, request);
      response ? handler(*std::move(response)) : unanswered_.push_back(std::move(handler));
    }

    void close(const Failure& reason) override {
      const Lock lock(nodes_.mutex_);
      fail(reason);
    }

    bool is_open() const override {
      const Lock lock(nodes_.mutex_);
      return !closed_;
    }

   private:
    void fail(const Failure& reason) REQUIRES(nodes_.mutex_) {
      closed_ = reason;
      for (const Handler& handler : std::exchange(unanswered_, {})) handler({.failure = reason});
    }

    FakeNodes& nodes_;
    std::string host_;
    std::optional<Failure> closed_ GUARDED_BY(nodes_.mutex_);
    std::vector<Handler> unanswered_ GUARDED_BY(nodes_.mutex_);
  };

  struct Wires final : Transport {
    explicit Wires(FakeNodes& all) : nodes(all) {}
    std::shared_ptr<Channel> open(const Address& address, Version) override {
      return std::make_shared<Wire>(nodes, address.host);
    }
    FakeNodes& nodes;
  };

  static Response rows_of(std::size_t width, const std::vector<std::string>& cells) {
    Response response{.opcode = Opcode::result, .rows = Rows(width)};
    for (const std::string& cell : cells) response.rows.push_copy(Cell(cell));
    return response;
  }

  std::optional<Response> answer(const std::string& host, const Request& request) {
    if (request.opcode == Opcode::startup) return Response{Opcode::ready};
    if (request.opcode == Opcode::query) return select(request.body);
    if (request.opcode == Opcode::prepare) {
      prepared_on.insert(host);
      return Response{.opcode = Opcode::result, .prepared_id = "I"};
    }
    if (!prepared_on.contains(host)) return Response{.failure = Failure(Fault::unprepared, "")};
    return on_write(writes.emplace_back(Write{host, request.body}));
  }

  Response select(std::string_view query) const {
    if (query.contains("system.local")) {
      return rows_of(5, {"east", "r", collection_of({"100"}), "Murmur3Partitioner", "3.11.4"});
    }
    if (query.contains("system.peers")) {
      return rows_of(
          5, {"east", "r", collection_of({"200"}), from_hex("0a000002"), from_hex("00000000"),
              "west", "r", collection_of({"300"}), from_hex("0b000003"), from_hex("0a000003")});
    }
    return rows_of(
        2,
        {"shop", collection_of(
                     {"class", "NetworkTopologyStrategy", "east", east_replicas, "west", "1"}, 2)});
  }

  Mutex mutex_;  // Makes the calls of all channels take turns.
};

}  // namespace rowtide::cql
