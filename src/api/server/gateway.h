#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "api/server/route.h"
#include "clients/http/router.h"
#include "clients/http/server.h"
#include "hub/auth/sign_in.h"

namespace rowtide::hub {

// The one way to a route's handler: find the route, admit the caller, check the input, and audit.
class Gateway final : public http::Service {
 public:
  Gateway(Routes routes, HubStore& store, SignIn& sign_in);

  http::Response answer(const http::Request& request, Stop stop) override;
  http::Response refuse(const http::Refusal& refusal) const override;

  // Ends the event streams of callers who would no longer be admitted.
  void review_streams();

 private:
  struct Subscriber {
    std::weak_ptr<http::EventStream> stream;
    Caller caller;
    Role role;
  };

  http::Response perform(const Route& route, Call& call);

  const Routes routes_;
  HubStore& store_;
  SignIn& sign_in_;
  http::Router router_;
  std::mutex mutex_;
  std::vector<Subscriber> subscribers_;
};

}  // namespace rowtide::hub
