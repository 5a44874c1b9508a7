#include "hub/json.h"

#include <absl/time/time.h>
#include <fmt/core.h>

#include <vector>

#include "clients/http/message.h"

namespace rowtide {

void to_json(Json& out, const Problem& problem) {
  out = {{"code", problem.code},
         {"summary", problem.summary},
         {"cause", problem.cause},
         {"fix", problem.fix}};
}

void from_json(const Json& in, Problem& problem) {
  problem = {in.at("code"), in.at("summary"), in.at("cause"), in.at("fix")};
}

}  // namespace rowtide

namespace rowtide::hub {
namespace {

constexpr const char* time_format = "%E4Y-%m-%dT%H:%M:%SZ";

// Reads JSON without building it, which takes time that grows with the square of an object's keys.
class JsonInspector final : public Json::json_sax_t {
 public:
  bool null() override { return true; }
  bool boolean(bool) override { return true; }
  bool number_integer(number_integer_t) override { return true; }
  bool number_unsigned(number_unsigned_t) override { return true; }
  bool number_float(number_float_t, const string_t&) override { return true; }
  bool string(string_t&) override { return true; }
  bool binary(binary_t&) override { return true; }
  bool start_object(std::size_t) override { return descend(); }
  bool start_array(std::size_t) override { return descend(); }
  bool end_object() override { return ascend(); }
  bool end_array() override { return ascend(); }

  bool key(string_t&) override {
    if (++keys_.back() <= json_keys_limit) return true;
    refuse("too_wide", fmt::format("An object has more than {} keys.", json_keys_limit));
  }

  // The parser's own message quotes the text, which may be a password.
  bool parse_error(std::size_t position, const std::string&, const Json::exception&) override {
    refuse("malformed", fmt::format("It goes wrong at byte {}.", position));
  }

 private:
  [[noreturn]] static void refuse(const std::string& code, std::string cause) {
    throw http::Refusal(400, {.code = "json." + code,
                              .summary = "The request's body is not JSON that the hub can take.",
                              .cause = std::move(cause),
                              .fix = "Send UTF-8 JSON, as /api/v1/openapi.json describes it."});
  }

  bool descend() {
    keys_.push_back(0);
    if (keys_.size() <= json_depth_limit) return true;
    refuse("too_deep", fmt::format("It nests more than {} deep.", json_depth_limit));
  }

  bool ascend() {
    keys_.pop_back();
    return true;
  }

  std::vector<std::size_t> keys_;  // So far, of each open object or array.
};

}  // namespace

Time now() { return std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now()); }

std::string to_text(Time time) {
  return absl::FormatTime(time_format, absl::FromChrono(time), absl::UTCTimeZone());
}

Time time_of(const Json& text) {
  absl::Time time;
  absl::ParseTime(time_format, text.get<std::string>(), &time, nullptr);
  return Time(std::chrono::seconds(absl::ToUnixSeconds(time)));
}

std::string to_line(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Json parse_json(std::string_view text) {
  JsonInspector inspector;
  Json::sax_parse(text, &inspector);
  return Json::parse(text);
}

}  // namespace rowtide::hub
