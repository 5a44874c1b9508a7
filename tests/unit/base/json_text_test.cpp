#include "base/json_text.h"

#include <gtest/gtest.h>

#include <string>

namespace rowtide {
namespace {

TEST(JsonText, EachStyleHasItsOwnSpelling) {
  const auto spelled = [](JsonEscapes escapes) {
    std::string out;
    write_json_string(out, "a\"\\\n\x1fé😀", escapes);
    return out;
  };
  EXPECT_EQ(spelled(JsonEscapes::usual), "\"a\\\"\\\\\\n\\u001fé😀\"");
  EXPECT_EQ(spelled(JsonEscapes::numeric), "\"a\\\"\\\\\\u000a\\u001fé😀\"");
  EXPECT_EQ(spelled(JsonEscapes::java), "\"a\\\"\\\\\\n\\u001Fé\\uD83D\\uDE00\"");
}

}  // namespace
}  // namespace rowtide
