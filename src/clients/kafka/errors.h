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
  // The broker has turned the client away, so that waiting will not help.
  bool is_rejection() const;
};

// `topic` is empty for a failure of the cluster as a whole.
Problem problem_of(const Failure& failure, const std::string& topic = {});

}  // namespace rowtide::kafka
