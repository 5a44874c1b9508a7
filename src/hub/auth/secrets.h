#pragma once

#include <string>
#include <string_view>

namespace rowtide::hub {

// Must come before any other use of libsodium. It may be repeated.
void start_sodium();

// 256 random bits, in hex.
std::string new_secret();
// What the store keeps of such a secret: enough to recognise it, and no use to a thief.
std::string digest(std::string_view secret);
// Takes the same time wherever they differ.
bool secrets_equal(std::string_view one, std::string_view other);

// Argon2id, with 64 MiB. Calls take turns, so that memory stays bounded.
std::string hash_password(std::string_view password);
bool password_matches(std::string_view password, const std::string& hash);

}  // namespace rowtide::hub
