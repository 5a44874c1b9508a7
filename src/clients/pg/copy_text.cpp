#include "clients/pg/copy_text.h"

#include <algorithm>
#include <string_view>

#include "base/scan.h"
#include "clients/pg/bytes.h"

namespace rowtide::postgres {
namespace {

constexpr std::string_view null_marker = "\\N";

// The letter that follows the backslash, or NUL if `c` stands for itself.
char escape_letter(char c) {
  switch (c) {
    case '\\':
      return '\\';
    case '\t':
      return 't';
    case '\n':
      return 'n';
    case '\r':
      return 'r';
    default:
      return '\0';
  }
}

char escaped_byte(char letter) {
  constexpr std::string_view letters = "btnvfr";
  constexpr std::string_view bytes = "\b\t\n\v\f\r";
  const std::size_t index = letters.find(letter);
  return index == std::string_view::npos ? letter : bytes[index];
}

void append_escaped(std::string_view value, std::string& out) {
  for (std::size_t plain = 0; (plain = find_special(value)) < value.size();) {
    out.append(value.substr(0, plain));
    const char letter = escape_letter(value[plain]);
    if (letter != '\0') out.push_back('\\');
    out.push_back(letter == '\0' ? value[plain] : letter);
    value.remove_prefix(plain + 1);
  }
  out.append(value);
}

// Most rows need no escapes, and one search of the line shows that sooner than one of each value.
bool append_as_it_is(Row row, std::string& out) {
  std::size_t size = row.size();
  std::size_t own_specials = row.size();
  for (const Cell cell : row) {
    size += cell.has_value() ? cell.value().size() : null_marker.size();
    own_specials += cell.has_value() ? 0U : 1U;
  }
  const std::size_t start = out.size();
  out.resize(start + size, '\t');
  char* next = &out[start];
  for (const Cell cell : row) {
    next = std::ranges::copy(cell.has_value() ? cell.value() : null_marker, next).out + 1;
  }
  if (count_special(std::string_view(out).substr(start)) == own_specials) return true;
  out.resize(start);
  return false;
}

Cell unescape(std::span<char> field) {
  std::string_view rest(field.data(), field.size());
  if (rest == null_marker) return Cell::null();
  char* end = field.data();
  while (true) {
    const std::size_t plain = std::min(rest.find('\\'), rest.size());
    std::char_traits<char>::move(end, rest.data(), plain);
    end += plain;
    if (plain == rest.size()) return Cell({field.data(), end});
    if (plain + 1 == rest.size()) throw_malformed("A COPY value ends in a backslash.");
    *end++ = escaped_byte(rest[plain + 1]);
    rest.remove_prefix(plain + 2);
  }
}

}  // namespace

void encode_copy_row(Row row, std::string& out) {
  if (!append_as_it_is(row, out)) {
    for (const Cell cell : row) {
      if (!cell.has_value()) out.append(null_marker);
      append_escaped(cell.value(), out);
      out.push_back('\t');
    }
  }
  out.back() = '\n';
}

void decode_copy_row(std::span<char> line, std::span<Cell> cells) {
  if (line.empty() || line.back() != '\n') throw_malformed("A COPY row has no end.");
  line.back() = '\t';
  const std::string_view text(line.data(), line.size());
  std::size_t start = 0;
  std::size_t backslash = text.find('\\');
  for (Cell& cell : cells) {
    const std::size_t end = text.find('\t', start);
    if (end == std::string_view::npos) throw_malformed("A COPY row has too few columns.");
    if (backslash < end) {
      cell = unescape(line.subspan(start, end - start));
      backslash = text.find('\\', end);
    } else {
      cell = Cell(text.substr(start, end - start));
    }
    start = end + 1;
  }
  if (start != text.size()) throw_malformed("A COPY row has too many columns.");
}

}  // namespace rowtide::postgres
