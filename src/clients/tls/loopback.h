#pragma once

#include <string>

namespace rowtide::tls {

// Whether what is sent to `host` stays on this machine: it is localhost, a loopback address or a
// socket file. Names are not looked up.
bool is_loopback(const std::string& host);

}  // namespace rowtide::tls
