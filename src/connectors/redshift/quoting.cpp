#include "connectors/redshift/quoting.h"

#include <absl/strings/ascii.h>

#include "sdk/sql/text.h"

namespace rowtide::redshift {
namespace {

class RedshiftQuoting final : public sql::Quoting {
 public:
  std::string identifier(std::string_view name) const override { return sql::enclose(name, '"'); }

  // A backslash escapes in every literal, and there is no E'' form.
  std::string literal(std::string_view text) const override {
    std::string enclosed(1, '\'');
    for (const char c : text) enclosed.append(c == '\'' || c == '\\' ? 2 : 1, c);
    return enclosed += '\'';
  }
};

}  // namespace

const sql::Quoting& quoting() {
  static const RedshiftQuoting instance;
  return instance;
}

std::string folded(const std::string& name) { return absl::AsciiStrToLower(name); }

}  // namespace rowtide::redshift
