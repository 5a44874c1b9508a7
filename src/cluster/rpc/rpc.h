#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "cluster/membership/lease.h"
#include "hub/storage/vault.h"

namespace rowtide::cluster {

// Calls between hubs. They travel through the store, sealed with the cluster's key, so hubs need no
// route to each other. A hub that may have lost a letter gives up its lease, so a caller waits only
// as long as both leases hold. Safe to call from several threads.
class Rpc {
 public:
  // Runs on a thread of its own. The caller gets what it returns, or the problems that it throws.
  using Handler = std::function<std::string(const std::string& request, Stop stop)>;

  Rpc(Lease& lease, const hub::Vault& vault, Stop stop);
  ~Rpc() { close(); }

  // Answers calls to `address` until the result is destroyed, which cancels them and waits.
  [[nodiscard]] std::shared_ptr<void> serve(const std::string& address, Handler handler);
  // Throws Error "cluster.no_answer" if nobody took the call, and "cluster.hub_lost" if it may or
  // may not have been carried out.
  std::string call(const std::string& hub, const std::string& address, std::string request,
                   Stop stop);
  // Cancels the calls that it is answering, waits for them, and takes no more.
  void close();

 private:
  struct Letter {
    enum class Kind : std::uint8_t { request, reply, cancel };

    Kind kind = Kind::request;
    std::string sender;
    std::uint64_t call = 0;  // The caller's number for it.
    std::string address;
    std::string body;
    std::vector<Problem> problems;
  };

  struct Answering {
    std::string caller;
    std::uint64_t call = 0;
    std::string address;
    bool is_done = false;
    std::jthread thread;
  };

  void send(const std::string& hub, const Letter& letter);
  void listen(Stop stop);
  void take(Letter letter);
  void answer(const Handler& handler, const Letter& request, Stop stop);
  void hang_up(const std::function<bool(const Answering&)>& is_affected);

  Lease& lease_;
  const hub::Vault& vault_;
  const std::unique_ptr<StoreSession> session_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::map<std::string, Handler> handlers_;
  std::list<Answering> answering_;
  std::uint64_t last_call_ = 0;
  std::map<std::uint64_t, std::optional<Letter>> replies_;
  std::jthread listener_;
};

}  // namespace rowtide::cluster
