#include "clients/mysql/quoting.h"

#include <absl/strings/escaping.h>

#include "sdk/sql/text.h"

namespace rowtide::mysql {
namespace {

class BacktickQuoting final : public sql::Quoting {
 public:
  std::string identifier(std::string_view name) const override { return sql::enclose(name, '`'); }

  std::string literal(std::string_view text) const override {
    std::string out;
    append_literal(out, Spelling::text, text);
    return out;
  }
};

// `escape` gives what stands for a character, or nothing if it stands for itself.
void append_escaped(std::string& out, std::string_view text, const auto& escape) {
  std::size_t done = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view replacement = escape(text[at]);
    if (replacement.empty()) continue;
    out.append(text, done, at - done).append(replacement);
    done = at + 1;
  }
  out.append(text, done);
}

void append_hex(std::string& out, std::string_view bytes) {
  out += absl::BytesToHexString({bytes.data(), bytes.size()});
}

}  // namespace

const sql::Quoting& quoting() {
  static const BacktickQuoting instance;
  return instance;
}

void append_literal(std::string& out, Spelling spelling, std::string_view value) {
  if (spelling == Spelling::number) {
    out += value;
    return;
  }
  if (spelling == Spelling::bytes) {
    append_hex(out += "X'", value);
  } else {
    append_escaped(out += '\'', value, [](char c) -> std::string_view {
      if (c == '\'') return "''";
      if (c == '\\') return "\\\\";
      if (c == '\0') return "\\0";
      return {};
    });
  }
  out += '\'';
}

void append_load_field(std::string& out, Spelling spelling, std::string_view value) {
  if (spelling == Spelling::number) {
    out += value;
  } else if (spelling == Spelling::bytes) {
    append_hex(out, value);
  } else {
    append_escaped(out, value, [](char c) -> std::string_view {
      if (c == '\t') return "\\t";
      if (c == '\n') return "\\n";
      if (c == '\\') return "\\\\";
      return {};
    });
  }
}

}  // namespace rowtide::mysql
