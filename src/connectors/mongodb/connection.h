#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "base/stop.h"
#include "clients/bson/bson.h"
#include "connectors/mongodb/session.h"
#include "sdk/address_watch.h"
#include "sdk/connector.h"

namespace rowtide::mongodb {

// What the server's logs and lists of operations call Rowtide's connections, or start their name.
inline constexpr std::string_view application_name = "rowtide";

// Settles what libmongoc does for the whole process. Comes before the first Connection.
void prepare_driver();

// A way to a deployment's primary, which connects when first used. One thread at a time.
class Connection {
 public:
  // Throws Error if the settings cannot be used.
  explicit Connection(const Endpoint& endpoint);
  ~Connection();

  // Gives the reply. Throws Refusal if that is an error, and Error if there is none. Never retries.
  Bson run(const std::string& database, BsonView command, Stop stop);
  // The same in a session. All such commands go to one server, as a cursor or a transaction needs.
  Bson run_in(const SessionId& session, const std::string& database, BsonView command, Stop stop);

  // Lasts as long as the connection. The server remembers each session for half an hour.
  const SessionId& own_session() const { return own_session_; }

  bool reusable() const { return reusable_ && tenure_.holds(); }
  void set_tenure(Tenure tenure) { tenure_ = std::move(tenure); }

 private:
  struct Driver;

  Bson send(const SessionId* session, const std::string& database, BsonView command, Stop stop);
  std::unique_ptr<Driver> driver_;
  SessionId own_session_ = SessionId::random();
  bool reusable_ = true;
  Tenure tenure_;
};

}  // namespace rowtide::mongodb
