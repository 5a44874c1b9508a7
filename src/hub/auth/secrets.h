#pragma once

#include <string>
#include <string_view>

namespace rowtide::hub {

// Must come before any other use of libsodium. It may be repeated.
void start_sodium();

// 256 random bits, in hex.
std::string new_secret();
// A hash of a secret, in hex. The store keeps only this, so a stolen store reveals no secret.
std::string digest(std::string_view secret);
// Compares in constant time, so that the duration does not reveal where the two differ.
bool secrets_equal(std::string_view one, std::string_view other);

// Argon2id, with 64 MiB. Calls take turns, so that memory stays bounded.
std::string hash_password(std::string_view password);
bool password_matches(std::string_view password, const std::string& hash);

}  // namespace rowtide::hub
