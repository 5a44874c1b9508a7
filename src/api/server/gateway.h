#pragma once

#include <memory>
#include <vector>

#include "api/server/route.h"
#include "base/mutex.h"
#include "clients/http/router.h"
#include "clients/http/server.h"
#include "hub/auth/sign_in.h"

namespace rowtide::api {

// Every request passes through here. It finds the route, admits the caller, checks the input, calls
// the handler and writes the audit log.
class Gateway final : public http::Service {
 public:
  Gateway(Routes routes, hub::HubStore& store, hub::SignIn& sign_in);

  http::Response answer(const http::Request& request, Stop stop) override;
  http::Response refuse(const http::Refusal& refusal) const override;

  // Ends the event streams of callers who would no longer be admitted.
  void review_streams();

 private:
  struct Subscriber {
    std::weak_ptr<http::EventStream> stream;
    hub::Caller caller;
    hub::Role role;
  };

  http::Response perform(const Route& route, Call& call);

  const Routes routes_;
  hub::HubStore& store_;
  hub::SignIn& sign_in_;
  http::Router router_;
  Mutex mutex_;
  std::vector<Subscriber> subscribers_ GUARDED_BY(mutex_);
};

}  // namespace rowtide::api
