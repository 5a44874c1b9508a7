#pragma once

#include <librdkafka/rdkafka.h>

#include <string>

#include "base/problem.h"

namespace rowtide::kafka {

// What librdkafka or a broker said.
struct Failure {
  rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
  std::string words;

  explicit operator bool() const { return code != RD_KAFKA_RESP_ERR_NO_ERROR; }
  bool is_login_or_tls() const;
  // The connection was refused for a reason that waiting will not mend.
  bool is_rejection() const;
};

// `topic` is empty for a failure of the cluster as a whole.
Problem problem_of(const Failure& failure, const std::string& topic = {});

// "kafka.denied": the brokers' ACLs do not allow this user the topic.
class Denied : public Error {
 public:
  using Error::Error;
};

// Throws problem_of() as Denied, or else as Error.
[[noreturn]] void throw_failure(const Failure& failure, const std::string& topic);

}  // namespace rowtide::kafka
