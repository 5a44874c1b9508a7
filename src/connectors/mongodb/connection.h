#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "base/stop.h"
#include "clients/bson/bson.h"
#include "sdk/address_watch.h"
#include "sdk/connector.h"

namespace rowtide::mongodb {

// The id of a server session, as the 16 bytes of a UUID. It also serves to mark Rowtide's writes.
//
// A change event names the session of its transaction, and says nothing else about who wrote it.
// Clients choose their own session ids, so a marked write is a transaction in a session whose id
// has a known prefix. This needs no extra field, collection or privilege, and covers deletes too.
struct SessionId {
  // An id that does not mark its writes.
  static SessionId random();
  // Marks the writes of one entity. `owner` is its TableMapping::owner.
  static SessionId marked(std::string_view owner);
  // A condition on `lsid.id` that matches every id that marked() can give for `owner`.
  static Bson all_marked_by(std::string_view owner);

  std::string bytes;
};

// Whether a change event with this `lsid`, which may be missing, comes from a marked write.
bool is_marked_session(BsonView lsid);

// The application name that the server shows for Rowtide's connections. `app_name` is appended to
// it.
inline constexpr std::string_view application_name = "rowtide";

// Sets up libmongoc for the whole process. Call it before making the first Connection.
void prepare_driver();

// A client of a deployment's primary, which connects when first used. One thread at a time.
class Connection {
 public:
  // Throws Error if the settings cannot be used.
  explicit Connection(const Endpoint& endpoint);
  ~Connection();

  // Returns the reply. Throws Refusal if the reply is an error, and Error if no reply comes. Never
  // retries.
  Bson run(const std::string& database, BsonView command, Stop stop);
  // The same in a session. All such commands go to one server, as a cursor or a transaction needs.
  Bson run_in(const SessionId& session, const std::string& database, BsonView command, Stop stop);

  // A session id to reuse for this connection's cursors. A new id for each would pile up on the
  // server, which remembers a session for half an hour.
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
