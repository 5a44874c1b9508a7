#include "clients/kafka/errors.h"

#include <fmt/core.h>

#include "clients/kafka/client_config.h"
#include "clients/tls/interruption.h"

namespace rowtide::kafka {
namespace {

// Leaves out the timings in librdkafka's message, which would make each retry's problem look new.
std::string steady_words(const Failure& failure) {
  if (failure.words.empty()) return rd_kafka_err2str(failure.code);
  return failure.words.substr(0, failure.words.find(" (after "));
}

// librdkafka reports a connection that broke during the handshake as a TLS error.
rd_kafka_resp_err_t true_code(const Failure& failure) {
  const bool is_cut = failure.code == RD_KAFKA_RESP_ERR__SSL && tls::is_interruption(failure.words);
  return is_cut ? RD_KAFKA_RESP_ERR__TRANSPORT : failure.code;
}

Problem classify(rd_kafka_resp_err_t code, const std::string& topic) {
  switch (code) {
    case RD_KAFKA_RESP_ERR__AUTHENTICATION:
    case RD_KAFKA_RESP_ERR_SASL_AUTHENTICATION_FAILED:
      return {.code = "kafka.login",
              .summary = "Kafka refused the login.",
              .fix = "Check the user, the password and `sasl_mechanism`."};
    case RD_KAFKA_RESP_ERR__SSL:
      return {.code = "kafka.tls",
              .summary = "TLS with Kafka failed.",
              .fix = "Check `tls`, `tls_ca_file`, the client's certificate, and the port."};
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
      return {.code = "kafka.denied",
              .summary = fmt::format("Kafka denies this user the topic {}.", topic),
              .fix = "Allow it Write and Describe on the topic, and Create to make it."};
    case RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART:
    case RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC:
    case RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION:
      return {.code = "kafka.no_topic",
              .summary = fmt::format("The topic {} does not exist.", topic),
              .fix = "Create it, or set `create_topics: true`."};
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE:
      return {.code = "kafka.batch_too_large",
              .summary = fmt::format("A batch is larger than the topic {} takes.", topic),
              .fix =
                  "Raise the topic's max.message.bytes, or set message.max.bytes in `producer` "
                  "to no more than that."};
    case RD_KAFKA_RESP_ERR_INVALID_RECORD:
      return {.code = "kafka.invalid_record",
              .summary = fmt::format("The topic {} refuses a record.", topic),
              .fix =
                  "A compacted topic needs a key in each record: give the entity a `key`. With "
                  "`truncates: keyless`, also put t in `skip`."};
    case RD_KAFKA_RESP_ERR_INVALID_PARTITIONS:
    case RD_KAFKA_RESP_ERR_INVALID_REPLICATION_FACTOR:
    case RD_KAFKA_RESP_ERR_INVALID_CONFIG:
    case RD_KAFKA_RESP_ERR_POLICY_VIOLATION:
    case RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION:
      return {.code = "kafka.cannot_create",
              .summary = fmt::format("Kafka will not make the topic {}.", topic),
              .fix = "Correct its name or `new_topics`, or create it yourself."};
    default:
      return {.code = "kafka.unreachable",
              .summary = topic.empty()
                             ? "Cannot reach Kafka."
                             : fmt::format("Kafka did not take the records of {}.", topic),
              .fix =
                  "Check that the brokers are up, at the URL's addresses and at those that they "
                  "advertise, and that `tls` and the login fit their listener.",
              .retry = Retry::with_backoff};
  }
}

}  // namespace

bool Failure::is_login_or_tls() const {
  return code == RD_KAFKA_RESP_ERR__AUTHENTICATION ||
         code == RD_KAFKA_RESP_ERR_SASL_AUTHENTICATION_FAILED ||
         true_code(*this) == RD_KAFKA_RESP_ERR__SSL;
}

bool Failure::is_rejection() const { return is_login_or_tls() || is_refused_off_loopback(words); }

Problem problem_of(const Failure& failure, const std::string& topic) {
  Problem problem = is_refused_off_loopback(failure.words) ? clear_password()
                                                           : classify(true_code(failure), topic);
  problem.cause = steady_words(failure);
  return problem;
}

void throw_failure(const Failure& failure, const std::string& topic) {
  if (failure.code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED ||
      failure.code == RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED) {
    throw Denied(problem_of(failure, topic));
  }
  throw Error(problem_of(failure, topic));
}

}  // namespace rowtide::kafka
