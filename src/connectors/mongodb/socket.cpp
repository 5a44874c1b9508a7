#include "connectors/mongodb/socket.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <span>
#include <string>
#include <system_error>
#include <vector>

namespace rowtide::mongodb {
namespace {

using Clock = std::chrono::steady_clock;

// libmongoc passes a negative time limit to mean none.
Clock::time_point deadline_after(std::int64_t milliseconds) {
  if (milliseconds < 0) return Clock::time_point::max();
  return Clock::now() + std::chrono::milliseconds(milliseconds);
}

// As poll(), and fails with ECANCELED once `stop` is triggered.
int poll_until(std::span<pollfd> sockets, Clock::time_point deadline, const std::stop_token& stop) {
  constexpr std::int64_t between_looks_at_stop = 50;
  while (!stop.stop_requested()) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
    const auto wait = std::clamp<std::int64_t>(left, 0, between_looks_at_stop);
    const int ready = ::poll(sockets.data(), sockets.size(), static_cast<int>(wait));
    if (ready > 0 || (ready < 0 && errno != EINTR)) return ready;
    if (left <= 0) return 0;
  }
  errno = ECANCELED;
  return -1;
}

class Socket : public mongoc_stream_t {
 public:
  Socket(int family, const std::stop_token& stop)
      : mongoc_stream_t{},
        descriptor_(::socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)),
        stop_(stop) {
    type = 1717;  // Any number that libmongoc's own streams do not use.
    destroy = [](mongoc_stream_t* self) { delete &of(self); };
    close = flush = [](mongoc_stream_t*) { return 0; };
    writev = [](mongoc_stream_t* self, iovec* pieces, std::size_t count, std::int32_t timeout) {
      return of(self).send({pieces, count}, deadline_after(timeout));
    };
    readv = [](mongoc_stream_t* self, iovec* pieces, std::size_t, std::size_t at_least,
               std::int32_t timeout) {
      // libmongoc reads into one piece at a time.
      return of(self).receive(*pieces, at_least, deadline_after(timeout));
    };
    poll = poll_all;
    check_closed = [](mongoc_stream_t* self) { return of(self).wait(POLLRDHUP, Clock::now()); };
    timed_out = should_retry = [](mongoc_stream_t* self) { return of(self).ran_out_of_time_; };
  }
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket() { ::close(descriptor_); }

  // Returns zero, or the errno of the failure.
  int connect(const sockaddr* address, socklen_t size, Clock::time_point deadline) {
    if (descriptor_ < 0) return errno;
    set_option(SOL_SOCKET, SO_LINGER, linger{.l_onoff = 1, .l_linger = 0});
    set_option(IPPROTO_TCP, TCP_NODELAY, 1);
    if (::connect(descriptor_, address, size) != 0 && errno != EINPROGRESS) return errno;
    if (!wait(POLLOUT, deadline)) return errno;
    int reason = 0;
    socklen_t reason_size = sizeof reason;
    ::getsockopt(descriptor_, SOL_SOCKET, SO_ERROR, &reason, &reason_size);
    return reason;
  }

 private:
  static Socket& of(mongoc_stream_t* stream) { return *static_cast<Socket*>(stream); }

  static ssize_t poll_all(mongoc_stream_poll_t* streams, std::size_t count, std::int32_t timeout) {
    std::vector<pollfd> sockets;
    for (const mongoc_stream_poll_t& entry : std::span(streams, count)) {
      sockets.push_back(
          {.fd = of(entry.stream).descriptor_, .events = static_cast<short>(entry.events)});
    }
    const int ready = poll_until(sockets, deadline_after(timeout), of(streams->stream).stop_);
    // libmongoc would poll again after a failure, but it gives up on streams in error.
    for (std::size_t index = 0; index < count; ++index) {
      streams[index].revents = ready < 0 ? POLLERR : sockets[index].revents;
    }
    return ready < 0 ? static_cast<ssize_t>(count) : ready;
  }

  void set_option(int level, int name, const auto& value) const {
    ::setsockopt(descriptor_, level, name, &value, sizeof value);
  }

  bool wait(short events, Clock::time_point deadline) {
    pollfd socket{.fd = descriptor_, .events = events};
    const int ready = poll_until({&socket, 1}, deadline, stop_);
    ran_out_of_time_ = ready == 0;
    if (ran_out_of_time_) errno = ETIMEDOUT;
    return ready > 0;
  }

  ssize_t send(std::span<const iovec> pieces, Clock::time_point deadline) {
    ssize_t total = 0;
    for (const iovec& piece : pieces) {
      const int flags = MSG_NOSIGNAL | (&piece == &pieces.back() ? 0 : MSG_MORE);
      for (std::span rest(static_cast<const char*>(piece.iov_base), piece.iov_len);
           !rest.empty();) {
        if (!wait(POLLOUT, deadline)) return total > 0 ? total : -1;
        const ssize_t sent = ::send(descriptor_, rest.data(), rest.size(), flags);
        if (sent < 0 && errno == EAGAIN) continue;
        if (sent < 0) return -1;
        rest = rest.subspan(static_cast<std::size_t>(sent));
        total += sent;
      }
    }
    return total;
  }

  ssize_t receive(const iovec& piece, std::size_t at_least, Clock::time_point deadline) {
    std::size_t total = 0;
    while (total == 0 || total < at_least) {
      if (!wait(POLLIN, deadline)) return -1;
      const ssize_t received =
          ::recv(descriptor_, static_cast<char*>(piece.iov_base) + total, piece.iov_len - total, 0);
      if (received < 0 && errno == EAGAIN) continue;
      if (received == 0) errno = ECONNRESET;
      if (received <= 0) return -1;
      total += static_cast<std::size_t>(received);
    }
    return static_cast<ssize_t>(total);
  }

  int descriptor_;
  const std::stop_token& stop_;
  bool ran_out_of_time_ = false;
};

}  // namespace

Stream open_socket(const mongoc_host_list_t& host, std::chrono::milliseconds timeout,
                   const std::stop_token& stop, bson_error_t& error) {
  std::string reason;
  const auto connect_to = [&](const sockaddr* address, socklen_t size) {
    auto socket = std::make_unique<Socket>(address->sa_family, stop);
    const int failure = socket->connect(address, size, Clock::now() + timeout);
    if (failure == 0) return Stream(socket.release());
    reason = std::system_category().message(failure);
    return Stream();
  };

  Stream stream;
  if (host.family == AF_UNIX) {
    sockaddr_un address{.sun_family = AF_UNIX};
    std::string_view(host.host).copy(address.sun_path, sizeof address.sun_path - 1);
    stream = connect_to(reinterpret_cast<const sockaddr*>(&address), sizeof address);
  } else {
    const addrinfo hints{.ai_family = host.family, .ai_socktype = SOCK_STREAM};
    addrinfo* found = nullptr;
    const int failure = ::getaddrinfo(host.host, std::to_string(host.port).c_str(), &hints, &found);
    const Handle<addrinfo, freeaddrinfo> addresses(found);
    if (failure != 0) reason = ::gai_strerror(failure);
    for (; found != nullptr && !stream; found = found->ai_next) {
      stream = connect_to(found->ai_addr, found->ai_addrlen);
    }
  }
  if (!stream) {
    bson_set_error(&error, MONGOC_ERROR_STREAM, MONGOC_ERROR_STREAM_CONNECT, "%s: %s",
                   host.host_and_port, reason.c_str());
  }
  return stream;
}

Stream dead_socket(const std::stop_token& stop) {
  return Stream(std::make_unique<Socket>(AF_INET, stop).release());
}

}  // namespace rowtide::mongodb
