// The readers of canonical values take any text, and give back what their writers wrote.

#include <array>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "fuzzing.h"
#include "mapping/literal.h"
#include "model/canonical.h"
#include "model/interval.h"
#include "model/numbers.h"
#include "sdk/sql/json.h"

namespace rowtide::canonical {
namespace {

void require_round_trip(std::string_view text, const auto& read, const auto& write) {
  const auto value = read(text);
  if (!value) return;
  std::string written;
  write(written, *value);
  require(read(written) == value);
}

void read_moments(std::string_view text) {
  require_round_trip(text, read_date, write_date);
  require_round_trip(text, read_time, write_time);
  require_round_trip(text, read_timestamp, write_timestamptz);
  if (const auto moment = read_timestamp(text); moment && moment->microseconds()) {
    require(moment->milliseconds().has_value());
  }
  read_interval(text);
}

// With the fewest quotes. Nothing if it is malformed.
std::optional<std::string> rewritten_array(std::string_view text) {
  using Step = ArrayWalker::Step;
  std::string scratch;
  ArrayWalker walker(text, scratch);
  std::string out(walker.bounds());
  for (Step last = Step::open, step = walker.next(); step != Step::end;
       last = std::exchange(step, walker.next())) {
    if (step == Step::malformed) return std::nullopt;
    if (step != Step::close && last != Step::open) out += ',';
    if (step == Step::value) {
      write_array_element(out, walker.value());
    } else {
      out += step == Step::open ? "{" : step == Step::close ? "}" : "NULL";
    }
  }
  return out;
}

void read_array(std::string_view text) {
  const std::optional<std::string> once = rewritten_array(text);
  if (!once) return;
  require(rewritten_array(*once) == once);
  std::string json;
  std::string json_again;
  require(sql::write_json_array(json, text, Kind::text));
  require(sql::write_json_array(json_again, *once, Kind::text));
  require(text.starts_with('[') || json == json_again);
}

void read_json(std::string_view text) {
  const std::optional<std::string> normal = sql::normal_json(text);
  require(!normal || nlohmann::json::accept(*normal));
}

void read_binary(std::string_view text) {
  std::string hex;
  write_bytes(hex, text);
  std::string bytes(bytes_size(hex), '\0');
  require(read_bytes(hex, bytes) && bytes == text);
  bytes.resize(bytes_size(text));
  std::ignore = read_bytes(text, bytes);

  if (text.empty() || text.size() > 64) return;
  const std::string number = read_twos_complement(text);
  std::string fewest;
  require(write_twos_complement(fewest, number) && read_twos_complement(fewest) == number);
  require(text.ends_with(fewest));
}

// A canonical value is a literal of itself.
void read_literals(std::string_view typed) {
  using enum Kind;
  for (const Kind kind :
       {boolean, int64, decimal, bytes, date, time, timestamp, timestamptz, uuid}) {
    std::string once;
    if (!write_literal(once, kind, typed)) continue;
    if (kind == date || kind == timestamp || kind == timestamptz) {
      require(read_timestamp(once).has_value());
      // A zone or 24:00 can carry it out of the years that a literal may have.
      if (once.starts_with("3276")) continue;
    }
    std::string twice;
    require(write_literal(twice, kind, once) && twice == once);
  }
}

}  // namespace
}  // namespace rowtide::canonical

void rowtide::fuzz(Input& input) {
  using namespace canonical;
  constexpr std::array readers{read_moments, read_array, read_json, read_binary, read_literals};
  const auto read = input.one_of(readers);
  read(input.rest());
}
