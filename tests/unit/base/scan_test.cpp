#include "base/scan.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <string>

namespace rowtide {
namespace {

TEST(Scan, AgreesWithALookAtEachByte) {
  EXPECT_TRUE(rc::check([] {
    std::string text(*rc::gen::resize(100, rc::gen::inRange(1UL, 200UL)), 'a');
    for (int left = *rc::gen::inRange(0, 4); left > 0; --left) {
      text[*rc::gen::resize(100, rc::gen::inRange(0UL, text.size()))] =
          static_cast<char>(*rc::gen::resize(100, rc::gen::inRange(0, 256)));
    }
    const auto needs_care = [](char byte) {
      const auto code = static_cast<unsigned char>(byte);
      return code < 0x20 || code >= 0xF0 || byte == '\\' || byte == '"';
    };
    RC_ASSERT(std::cmp_equal(count_special(text, '"'), std::ranges::count_if(text, needs_care)));
    RC_ASSERT(std::cmp_equal(find_special(text, '"'),
                             std::ranges::find_if(text, needs_care) - text.begin()));
  }));
}

TEST(Scan, CountsABlockOfNothingElse) {
  EXPECT_EQ(count_special(std::string(1000, '\t')), 1000);
  EXPECT_EQ(count_special(std::string(1000, '"')), 0);
  EXPECT_EQ(count_special(std::string(1000, '"'), '"'), 1000);
}

}  // namespace
}  // namespace rowtide
