#pragma once

#include <mongoc/mongoc.h>

#include <chrono>
#include <stop_token>

#include "base/handle.h"

namespace rowtide::mongodb {

using Stream = Handle<mongoc_stream_t, mongoc_stream_destroy>;

// Opens a stream for libmongoc that differs from its own in two ways:
// - Every wait fails soon after `stop` is triggered. The token is read anew each time, so its
//   owner can assign another between calls; it must outlive the stream.
// - Closing it, or the death of this process, discards what has not been sent, so that the kernel
//   cannot deliver an abandoned write later.
// Gives null, and says why in `error`, if it cannot connect.
Stream open_socket(const mongoc_host_list_t& host, std::chrono::milliseconds timeout,
                   const std::stop_token& stop, bson_error_t& error);

// A stream on which every read and write fails at once.
Stream dead_socket(const std::stop_token& stop);

}  // namespace rowtide::mongodb
