#include <arpa/inet.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <system_error>

#include "clients/kafka/client_config.h"
#include "clients/kafka/errors.h"
#include "connectors/kafka/settings.h"

namespace rowtide::kafka {
namespace {

// Only a configuration is made, and no client, so nothing is contacted.
std::string outcome_of_login(const std::vector<std::string>& hosts,
                             const std::map<std::string, std::string>& settings = {}) {
  const std::vector<SettingSpec> specs = target_settings();
  Endpoint endpoint{.settings = Settings(specs)};
  endpoint.user = "me";
  endpoint.password = "hunter2";
  for (const std::string& host : hosts) endpoint.hosts.push_back({host});
  for (const auto& [name, value] : settings) {
    endpoint.settings.set(*std::ranges::find(specs, name, &SettingSpec::name), value);
  }
  try {
    make_client_config(endpoint, tls::PemFiles(tls::Files{}));
    return "allowed";
  } catch (const Error& error) {
    return error.problem().code;
  }
}

TEST(KafkaPassword, GoesInTheClearOnlyToThisMachine) {
  EXPECT_EQ(outcome_of_login({"localhost", "127.0.0.2", "::1"}), "allowed");
  for (const char* host : {"broker.invalid", "192.0.2.1", "127.0.0.1.invalid", "2001:db8::1"}) {
    EXPECT_EQ(outcome_of_login({"localhost", host}), "kafka.clear_password") << host;
  }
}

TEST(KafkaPassword, GoesWhereASettingSays) {
  for (const auto& [name, value] : {std::pair{"tls", "off"},
                                    {"tls", "verify-host"},
                                    {"sasl_mechanism", "scram-sha-256"},
                                    {"producer", "security.protocol=sasl_plaintext"},
                                    {"producer", "security.protocol=sasl_ssl"}}) {
    EXPECT_EQ(outcome_of_login({"broker.invalid"}, {{name, value}}), "allowed") << value;
  }
}

TEST(KafkaPassword, DoesNotFollowABrokerToAnotherMachine) {
  const auto refusal = [](const char* host) {
    sockaddr_in address{.sin_family = AF_INET};
    inet_pton(AF_INET, host, &address.sin_addr);
    return refusal_of(reinterpret_cast<const sockaddr&>(address));
  };
  EXPECT_EQ(refusal("127.0.0.1"), 0);
  const Failure failure{RD_KAFKA_RESP_ERR__TRANSPORT,
                        "Failed: " + std::generic_category().message(refusal("192.0.2.1"))};
  EXPECT_TRUE(failure.is_rejection());
  EXPECT_EQ(problem_of(failure).code, "kafka.clear_password");
}

}  // namespace
}  // namespace rowtide::kafka
