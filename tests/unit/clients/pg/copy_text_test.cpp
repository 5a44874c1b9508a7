#include "clients/pg/copy_text.h"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <algorithm>
#include <string>
#include <vector>

#include "base/problem.h"

namespace rowtide::postgres {
namespace {

using testing::ElementsAre;

std::string encoded(const std::vector<Cell>& row) {
  std::string line;
  encode_copy_row(row, line);
  return line;
}

std::vector<Cell> decoded(std::string& line, std::size_t width) {
  std::vector<Cell> cells(width);
  decode_copy_row(line, cells);
  return cells;
}

// Mostly the bytes that mean something to COPY.
rc::Gen<std::string> awkward_text() {
  return rc::gen::container<std::string>(rc::gen::oneOf(
      rc::gen::elementOf(std::string("\\\t\n\r\b\f\vN.tn")), rc::gen::nonZero<char>()));
}

TEST(CopyText, KeepsNullApartFromWhatLooksLikeIt) {
  EXPECT_EQ(encoded({Cell::null(), Cell(""), Cell("\\N"), Cell("NULL")}), "\\N\t\t\\\\N\tNULL\n");
}

TEST(CopyText, NeverWritesTheEndOfDataMarker) { EXPECT_EQ(encoded({Cell("\\.")}), "\\\\.\n"); }

TEST(CopyText, EscapesSeparators) {
  EXPECT_EQ(encoded({Cell("a\tb\nc\rd"), Cell("é")}), "a\\tb\\nc\\rd\té\n");
}

TEST(CopyText, DecodesEveryEscapeThatTheServerWrites) {
  std::string line = "plain\t\\b\\f\\n\\r\\t\\v\\\\\t\\N\t\t\\\\N\n";
  EXPECT_THAT(decoded(line, 5), ElementsAre(Cell("plain"), Cell("\b\f\n\r\t\v\\"), Cell::null(),
                                            Cell(""), Cell("\\N")));
}

TEST(CopyText, RefusesMalformedLines) {
  for (std::string line : {"", "a\tb", "a\n", "a\tb\tc\n", "a\tb\\\n"}) {
    EXPECT_THROW(decoded(line, 2), Error) << line;
  }
}

TEST(CopyText, AnyRowComesBackFromOneLine) {
  EXPECT_TRUE(rc::check([] {
    const auto values = *rc::gen::nonEmpty(
        rc::gen::container<std::vector<rc::Maybe<std::string>>>(rc::gen::maybe(awkward_text())));
    std::vector<Cell> row;
    for (const auto& value : values) row.push_back(value ? Cell(*value) : Cell::null());
    std::string line = encoded(row);
    RC_ASSERT(line.find_first_of("\r\n") == line.size() - 1);
    RC_ASSERT(decoded(line, row.size()) == row);
  }));
}

TEST(CopyText, AnyLineIsDecodedInPlaceOrRefused) {
  EXPECT_TRUE(rc::check([] {
    std::string line = *awkward_text() + '\n';
    const auto width = static_cast<std::size_t>(std::ranges::count(line, '\t')) + 1;
    const bool dangles = line.contains("\\\t") || line.ends_with("\\\n");
    try {
      for (const Cell cell : decoded(line, width)) {
        RC_ASSERT(cell.is_null() || (cell.value().data() >= line.data() &&
                                     cell.value().end() <= line.data() + line.size()));
      }
    } catch (const Error&) {
      RC_ASSERT(dangles);
    }
  }));
}

}  // namespace
}  // namespace rowtide::postgres
