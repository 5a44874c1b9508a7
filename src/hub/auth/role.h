#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace rowtide::hub {

// Each role may do all that the roles before it may.
enum class Role : std::uint8_t {
  anyone,     // Not signed in.
  viewer,     // Reads.
  operator_,  // Starts and pauses.
  editor,     // Makes, changes and deletes pipelines.
  admin,      // Users, the hub's settings and the audit log.
};

inline constexpr std::array<std::string_view, 5> role_names{"anyone", "viewer", "operator",
                                                            "editor", "admin"};

inline std::string to_string(Role role) {
  return std::string(role_names.at(static_cast<std::size_t>(role)));
}

// Who makes a request.
struct Caller {
  std::string user;
  Role role = Role::anyone;
  std::string token;    // The id of the API token that the request carried, if any.
  std::string session;  // The key of the session that it belongs to, if any.
};

}  // namespace rowtide::hub
