#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "base/mutex.h"
#include "cluster/membership/lease.h"
#include "hub/storage/vault.h"

namespace rowtide::cluster {

// The call has had no effect, so it can be repeated, perhaps on another hub.
class NotStarted : public Error {
 public:
  using Error::Error;
};

// The other hub was lost during the call, which may or may not have been carried out.
class HubLost : public Error {
 public:
  using Error::Error;
};

// Calls between hubs. They travel through the store, encrypted with the cluster's key, so hubs need
// no route to each other. A hub that may have lost a message gives up its lease, so a caller waits
// only as long as both leases hold. Safe to call from several threads.
class Rpc {
 public:
  // Runs on a thread of its own. The caller gets what it returns, or the problems that it throws.
  // NotStarted and HubLost keep their types on the way.
  using Handler = std::function<std::string(const std::string& request, Stop stop)>;

  Rpc(Lease& lease, const hub::Vault& vault, Stop stop);
  ~Rpc() { close(); }

  // Answers calls to `address` until the result is destroyed, which cancels them and waits.
  [[nodiscard]] std::shared_ptr<void> serve(const std::string& address, Handler handler);
  // Throws NotStarted if `hub` has no handler for `address`, and HubLost if it never answers.
  std::string call(const std::string& hub, const std::string& address, std::string request,
                   Stop stop);
  // Cancels the incoming calls, waits for them, and takes no more.
  void close();

 private:
  struct Message {
    enum class Kind : std::uint8_t { request, reply, cancel };
    enum class Failure : std::uint8_t { other, not_started, hub_lost };

    Kind kind = Kind::request;
    std::string sender;
    std::uint64_t call = 0;  // The number that the caller gave the call.
    std::string address;
    std::string body;
    std::vector<Problem> problems;  // In the reply to a call that failed.
    Failure failure = Failure::other;
  };

  struct IncomingCall {
    std::string caller;
    std::uint64_t call = 0;
    std::string address;
    bool is_done = false;
    std::jthread thread;
  };

  void send(const std::string& hub, const Message& message);
  void listen(Stop stop);
  void take(Message message);
  void answer(const Handler& handler, const Message& request, Stop stop);
  void cancel_incoming(const std::function<bool(const IncomingCall&)>& is_affected);

  Lease& lease_;
  const hub::Vault& vault_;
  const std::unique_ptr<StoreSession> session_;

  Mutex mutex_;
  ConditionVariable changed_;
  std::map<std::string, Handler> handlers_ GUARDED_BY(mutex_);
  std::list<IncomingCall> incoming_ GUARDED_BY(mutex_);
  std::uint64_t last_call_ GUARDED_BY(mutex_) = 0;
  std::map<std::uint64_t, std::optional<Message>> replies_ GUARDED_BY(mutex_);
  std::jthread listener_;
};

}  // namespace rowtide::cluster
