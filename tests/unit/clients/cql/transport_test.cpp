#include "clients/cql/transport.h"

#include <arpa/inet.h>
#include <gmock/gmock.h>
#include <sys/socket.h>
#include <unistd.h>

#include <thread>

#include "clients/cql/messages.h"

namespace rowtide::cql {
namespace {

// A channel, and the other end of its socket.
class TransportTest : public testing::Test {
 protected:
  void SetUp() override {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {big_endian(INADDR_LOOPBACK)}};
    auto* const any_address = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    ASSERT_EQ(bind(listener_, any_address, size), 0);
    ASSERT_EQ(listen(listener_, 1), 0);
    ASSERT_EQ(getsockname(listener_, any_address, &size), 0);
    channel_ = transport_->open({"127.0.0.1", big_endian(address.sin_port)}, Version::v4);
    node_ = accept(listener_, nullptr, nullptr);
  }

  ~TransportTest() override {
    close(node_);
    close(listener_);
  }

  void ask(std::size_t tag) {
    channel_->send({Opcode::prepare, std::string(1, static_cast<char>(tag))},
                   inbox_.handler_for(tag));
  }

  // Reads a request of ask(), and makes an answer whose prepared id is the request's one byte.
  std::string answer_to_next() const {
    std::string request(10, '\0');
    EXPECT_EQ(recv(node_, request.data(), request.size(), MSG_WAITALL), 10);
    return from_hex("84 00") + request.substr(2, 2) + from_hex("08 00000007 00000004 0001") +
           request.back();
  }

  void say(const std::string& bytes) const {
    EXPECT_EQ(send(node_, bytes.data(), bytes.size(), 0), std::ssize(bytes));
  }

  std::vector<Inbox::Reply> next_replies() {
    return inbox_.take(Clock::now() + std::chrono::minutes(1), {});
  }

  Fault next_fault() { return next_replies().at(0).response.failure.value().fault(); }

  const int listener_ = socket(AF_INET, SOCK_STREAM, 0);
  int node_ = -1;
  std::unique_ptr<Transport> transport_ = make_transport(std::nullopt);
  std::shared_ptr<Channel> channel_;
  Inbox inbox_;
};

TEST_F(TransportTest, AnswersFindTheirRequestsInAnyOrder) {
  constexpr std::size_t count = 100;
  const auto ask_every_other = [this](std::size_t first) {
    for (std::size_t tag = first; tag < count; tag += 2) ask(tag);
  };
  const std::array threads{std::jthread(ask_every_other, 0), std::jthread(ask_every_other, 1)};
  std::string answers;
  for (std::size_t read = 0; read < count; ++read) answers.insert(0, answer_to_next());
  say(answers);
  for (std::size_t answered = 0; answered < count;) {
    const std::vector<Inbox::Reply> replies = next_replies();
    ASSERT_FALSE(replies.empty());
    for (const auto& [tag, response] : replies) {
      EXPECT_EQ(response.prepared_id, std::string(1, static_cast<char>(tag)));
    }
    answered += replies.size();
  }
}

TEST_F(TransportTest, ALostConnectionEndsRequestsNowAndLater) {
  ask(1);
  say(answer_to_next().substr(0, 12));
  shutdown(node_, SHUT_RDWR);
  EXPECT_EQ(next_fault(), Fault::connection_lost);
  EXPECT_FALSE(channel_->is_open());
  ask(2);
  EXPECT_EQ(next_fault(), Fault::connection_lost);
}

TEST_F(TransportTest, AnAnswerThatNobodyAskedForClosesTheChannel) {
  ask(1);
  say(from_hex("84 00 7fff 02 00000000"));
  EXPECT_EQ(next_fault(), Fault::malformed);
}

}  // namespace
}  // namespace rowtide::cql
