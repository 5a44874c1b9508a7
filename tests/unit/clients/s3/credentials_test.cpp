#include "clients/s3/credentials.h"

#include <gmock/gmock.h>

#include <thread>

#include "clients/s3/surroundings.h"

namespace rowtide::s3 {
namespace {

using testing::HasSubstr;
using testing::Not;

class CredentialsTest : public Surroundings {
 protected:
  static std::string found(const Settings& settings) {
    try {
      const Credentials keys = find_credentials(settings, {});
      return keys.key_id + ' ' + keys.secret + ' ' + keys.token;
    } catch (const Error& error) {
      return error.what();
    }
  }

  void use_process(const std::string& command) const {
    write("config", "[default]\ncredential_process = " + command);
  }
};

TEST_F(CredentialsTest, SettingsWinOverVariablesWhichWinOverTheProfile) {
  EXPECT_THAT(found(with({})), HasSubstr("neither keys nor a credential_process"));
  write("credentials",
        "\uFEFF[default]\r\naws_access_key_id=P\r\naws_secret_access_key = p=/+\r\n"
        "[other]\naws_access_key_id = O\naws_secret_access_key = o\n"
        "# aws_session_token = old\n");
  EXPECT_EQ(found(with({})), "P p=/+ ");
  set("AWS_PROFILE", "other");
  EXPECT_EQ(found(with({})), "O o ");
  set("AWS_ACCESS_KEY_ID", "E");
  set("AWS_SECRET_ACCESS_KEY", "e");
  set("AWS_SESSION_TOKEN", "t");
  EXPECT_EQ(found(with({})), "E e t");
  EXPECT_EQ(found(with({{"aws_profile", "default"}})), "P p=/+ ");
  EXPECT_EQ(found(with({{"aws_access_key_id", "S"}, {"aws_secret_access_key", "s"}})), "S s ");
}

TEST_F(CredentialsTest, HalfAKeyOrALineBreakIsRefusedUnshown) {
  EXPECT_THAT(found(with({{"aws_access_key_id", "S"}})), HasSubstr("missing from the settings"));
  EXPECT_THAT(found(with({{"aws_access_key_id", "S"}, {"aws_secret_access_key", "hush\nx: y"}})),
              AllOf(HasSubstr("s3.no_credentials"), Not(HasSubstr("hush"))));
}

TEST_F(CredentialsTest, AProcessThatMisbehavesIsNamedAndNotQuoted) {
  for (const char* command : {"echo hush; echo hush >&2; exit 1", "echo hush", "yes hush"}) {
    use_process(command);
    EXPECT_THAT(found(with({})), AllOf(HasSubstr("credential_process"), Not(HasSubstr("hush"))));
  }
}

TEST_F(CredentialsTest, AStopEndsAProcess) {
  use_process("sleep 1000");
  const std::jthread asker(
      [](Stop stop) { EXPECT_THROW(find_credentials(with({}), stop), Cancelled); });
}

TEST_F(CredentialsTest, TheCacheAsksAgainOnlyNearTheExpiry) {
  const auto offer = [this](const std::string& token, const std::string& year) {
    use_process(R"(echo '{"AccessKeyId": "K", "SecretAccessKey": "s", "SessionToken": ")" + token +
                R"(", "Expiration": ")" + year + R"(-01-01T00:00:00Z"}')");
  };
  const Settings settings = with({});
  CredentialCache cache(settings);
  offer("first", "2001");
  EXPECT_EQ(cache.current({}).token, "first");
  offer("second", "2200");
  EXPECT_EQ(cache.current({}).token, "second");
  offer("third", "2200");
  EXPECT_EQ(cache.current({}).token, "second");
  cache.forget();
  EXPECT_EQ(cache.current({}).token, "third");
}

TEST_F(CredentialsTest, MetadataIsNotAskedWhereItIsOffOrUnnamed) {
  set("AWS_EC2_METADATA_DISABLED", "true");
  EXPECT_THAT(found(with({{"aws_credentials", "instance"}})), HasSubstr("METADATA_DISABLED"));
  EXPECT_THAT(found(with({{"aws_credentials", "container"}})), HasSubstr("names where to ask"));
}

}  // namespace
}  // namespace rowtide::s3
