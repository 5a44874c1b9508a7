// Percent-encoding, as URLs use it (RFC 3986).
#pragma once

#include <string>
#include <string_view>

namespace rowtide {

// Encodes every byte but letters, digits, -._~ and the characters in `kept`. The hexadecimal digits
// are in upper case, which AWS signatures require.
std::string percent_encoded(std::string_view text, std::string_view kept = "");

// Calls refuse_url() for a % that lacks its two hexadecimal digits or stands for a zero byte.
// A + is left as it is.
std::string percent_decoded(std::string_view text);

// Throws the Error for a malformed URL. URLs hold passwords, so `cause` must not quote the URL.
[[noreturn]] void refuse_url(std::string cause);

}  // namespace rowtide
