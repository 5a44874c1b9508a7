#include "base/utf8.h"

#include <locale>
#include <string>
#include <utility>

namespace rowtide {

bool is_utf8(std::string_view text) {
  const auto& codec =
      std::use_facet<std::codecvt<char32_t, char8_t, std::mbstate_t>>(std::locale());
  const std::u8string bytes(text.begin(), text.end());
  std::mbstate_t state{};
  return std::cmp_equal(
      codec.length(state, bytes.data(), bytes.data() + bytes.size(), bytes.size()), bytes.size());
}

}  // namespace rowtide
