#include "clients/http/server.h"

#include <arpa/inet.h>
#include <gmock/gmock.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <list>
#include <semaphore>
#include <thread>

namespace rowtide::http {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class RawClient {
 public:
  explicit RawClient(const std::string& url) {
    const auto port = static_cast<std::uint16_t>(std::stoi(url.substr(url.rfind(':') + 1)));
    const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    EXPECT_EQ(connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
  }
  RawClient(const RawClient&) = delete;
  ~RawClient() { close(socket_); }

  RawClient& send(std::string_view bytes) {
    ::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    return *this;
  }

  // Until it has seen `end`, or the server has closed.
  std::string read(std::string_view end = "\a") const {
    std::string received;
    std::array<char, 4096> buffer{};
    while (!received.ends_with(end)) {
      const ssize_t size = recv(socket_, buffer.data(), buffer.size(), 0);
      if (size <= 0) break;
      received.append(buffer.data(), static_cast<std::size_t>(size));
    }
    return received;
  }

 private:
  int socket_ = socket(AF_INET, SOCK_STREAM, 0);
};

class ServerTest : public testing::Test, public Service {
 protected:
  void TearDown() override { thread_ = {}; }

  void start(const Limits& limits = {}) {
    server_.emplace(ServerOptions{.listen = "0", .limits = limits});
    thread_ = std::jthread([this](Stop stop) { server_->run(*this, stop); });
  }

  RawClient client() const { return RawClient(server_->url()); }
  std::string ask(std::string_view request) const { return client().send(request).read(); }

  Response answer(const Request& request, Stop stop) override {
    const std::string what = request.path.at(0);
    if (what == "events") return {.events = events_};
    if (what == "huge") return {.body = std::string(std::size_t{32} << 20, 'x') + "end"};
    if (what == "block") {
      entered_.release();
      sleep_unless_stopped(1h, stop);
      left_.release();
    }
    return {.headers = {{"Name", what}}, .body = "<" + request.body + ">"};
  }

  Response refuse(const Refusal& refusal) const override {
    return {.status = refusal.status(), .body = refusal.problem().code};
  }

  std::shared_ptr<EventStream> events_ = std::make_shared<EventStream>();
  std::counting_semaphore<> entered_{0};
  std::counting_semaphore<> left_{0};
  std::optional<Server> server_;
  std::jthread thread_;
};

TEST_F(ServerTest, AnswersEachRequestOfAConnectionInTurn) {
  start();
  EXPECT_THAT(
      ask("POST /a HTTP/1.1\r\nContent-Length: 3\r\n\r\none"
          "POST /b HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nt\r\n2\r\nwo\r\n0\r\n\r\n"
          "HEAD /c%0D%0AInjected:%201 HTTP/1.1\r\nConnection: close\r\n\r\n"),
      AllOf(HasSubstr("<one>HTTP/1.1 200"), HasSubstr("<two>HTTP/1.1 200"),
            Not(HasSubstr("\nInjected")), EndsWith("close\r\n\r\n")));

  RawClient patient = client();
  patient.send("PUT /a HTTP/1.1\r\nExpect: 100-Continue\r\nContent-Length: 2\r\n\r\n");
  EXPECT_EQ(patient.read("\r\n\r\n"), "HTTP/1.1 100 Continue\r\n\r\n");
  EXPECT_THAT(patient.send("hi").read(">"), EndsWith("<hi>"));
  EXPECT_THAT(ask("GET / HTTP/1.0\r\n\r\n"), AllOf(HasSubstr(" 500 "), EndsWith("internal")));
}

TEST_F(ServerTest, RefusesWhatIsMalformedOrTooLarge) {
  start({.header_bytes = 1024, .body_bytes = 10});
  const std::string post = "POST /a HTTP/1.1\r\n";
  const std::string chunked = post + "Transfer-Encoding: chunked\r\n\r\n";
  for (const auto& [request, code] :
       Headers{{"nonsense\r\n\r\n", "http.malformed"},
               {post + "Content-Length: 1\r\nContent-Length: 2\r\n\r\nab", "http.malformed"},
               {post + "Transfer-Encoding: gzip\r\n\r\n", "http.malformed"},
               {"GET /%zz HTTP/1.1\r\n\r\n", "http.bad_url"},
               {"GET /" + std::string(2000, 'a'), "http.header_too_large"},
               {post + "A: " + std::string(2000, 'a') + "\r\n\r\n", "http.header_too_large"},
               {chunked + "1;" + std::string(2000, 'a'), "http.header_too_large"},
               {post + "Content-Length: 11\r\n\r\n", "http.body_too_large"},
               {chunked + "6\r\nabcdef\r\n6\r\n", "http.body_too_large"}}) {
    EXPECT_THAT(ask(request), EndsWith(code)) << request.substr(0, 80);
  }
}

TEST_F(ServerTest, GivesUpOnSlowClients) {
  start({.connections = 1, .header_time = 200ms, .body_time = 200ms, .idle_time = 50ms});
  EXPECT_THAT(ask("GET /a HTTP/1.1\r\nHalf"), EndsWith("http.too_slow"));
  EXPECT_THAT(ask("PUT /a HTTP/1.1\r\nContent-Length: 2\r\n\r\na"), EndsWith("http.too_slow"));

  // The one place comes free again, though its client never reads.
  RawClient deaf = client();
  deaf.send("GET /huge HTTP/1.1\r\n\r\n");
  while (!ask("GET /a HTTP/1.1\r\n\r\n").ends_with("<>")) std::this_thread::sleep_for(20ms);
  EXPECT_FALSE(deaf.read().ends_with("end"));
}

TEST_F(ServerTest, ClosesAConnectionThatSaysNothing) {
  start({.header_time = 50ms});
  EXPECT_EQ(ask(""), "");
}

TEST_F(ServerTest, BlockedHandlersStallNobodyUpToTheLimits) {
  start({.connections = 12, .large_bodies = 1, .small_body_bytes = 1});
  std::list<RawClient> blocked;
  const auto block = [&](std::string_view rest) {
    blocked.emplace_back(server_->url()).send("PUT /block HTTP/1.1\r\n").send(rest);
    entered_.acquire();
  };
  block("Content-Length: 2\r\n\r\nab");
  EXPECT_THAT(ask("PUT /a HTTP/1.1\r\nContent-Length: 2\r\n\r\nab"), EndsWith("too_many_uploads"));
  while (blocked.size() < 11) block("\r\n");
  EXPECT_THAT(ask("GET /a HTTP/1.0\r\n\r\n"), EndsWith("<>"));
  block("\r\n");
  EXPECT_THAT(ask("GET /a HTTP/1.0\r\n\r\n"),
              AllOf(StartsWith("HTTP/1.1 503"), EndsWith("too_many_connections")));

  blocked
      .pop_back();  // A client that leaves stops its handler, and the server's end stops the rest.
  left_.acquire();
  thread_ = {};
  for (std::size_t i = 0; i < blocked.size(); ++i) EXPECT_TRUE(left_.try_acquire());
}

TEST_F(ServerTest, RelaysEventsUntilTheStreamIsClosed) {
  start();
  events_->send("first", "a\nevent: forged");
  RawClient listener = client();
  EXPECT_THAT(listener.send("GET /events HTTP/1.1\r\n\r\n").read("\n\n\r\n"),
              HasSubstr("event: first\ndata: a\ndata: event: forged\n\n"));
  events_->send("last", "b");
  events_->close();
  EXPECT_EQ(listener.read(), "15\r\nevent: last\ndata: b\n\n\r\n0\r\n\r\n");
}

TEST_F(ServerTest, EndsTheStreamOfAClientThatLeaves) {
  start();
  client().send("GET /events HTTP/1.1\r\n\r\n").read("\r\n\r\n");
  while (events_->is_open()) std::this_thread::sleep_for(1ms);
  EXPECT_FALSE(events_->send("late", ""));
}

TEST(EventStream, CutsOffAClientThatFallsBehind) {
  EventStream events;
  const std::string mebibyte(std::size_t{1} << 20, 'x');
  std::size_t sent = 0;
  while (events.send("big", mebibyte)) sent += mebibyte.size();
  EXPECT_EQ(sent, EventStream::backlog_limit);
  EXPECT_EQ(events.take(), std::nullopt);
}

}  // namespace
}  // namespace rowtide::http
