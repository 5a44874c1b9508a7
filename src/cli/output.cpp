#include "cli/output.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/log.h"
#include "cli/grouping.h"
#include "hub/errors.h"

namespace rowtide::cli {

std::string to_text(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace);
}

void print_json(const Json& result) { fmt::print("{}\n", to_text(result)); }

void print_line(std::string_view line) { fmt::print("{}\n", printable(line)); }

std::string describe(const Problem& problem, std::string_view indent) {
  std::string text = fmt::format("{} [{}]", problem.summary, problem.code);
  const auto add = [&](std::string_view label, const std::string& part) {
    if (part.empty()) return;
    const std::string next_line = fmt::format("\n{}{:9}", indent, "");
    text +=
        fmt::format("\n{}  {:7}{}", indent, label, absl::StrReplaceAll(part, {{"\n", next_line}}));
  };
  add("Cause:", problem.cause);
  add("Fix:", problem.fix);
  return text;
}

std::string entity_label(const Json& entity) {
  return fmt::format("{} -> {}:{}", entity.at("table").get<std::string>(),
                     entity.at("target").get<std::string>(), entity.at("to").get<std::string>());
}

Exit report_failure(std::span<const Problem> problems, bool json) {
  if (json) print_json(supervisor::failure(problems));
  for (const Problem& problem : without_repeats(problems)) {
    if (log::is_diverted()) {
      log::error("rowtide", problem);
    } else {
      fmt::print(stderr, "error: {}\n", printable(describe(problem, "")));
    }
  }
  return hub::is_bad_input(problems) ? Exit::usage : Exit::failed;
}

bool is_out_of_step(const Json& entity) {
  return entity.at("state") == "active" && entity.value("in_step", Json()) == false;
}

Exit report_statuses(const Json& result, bool json) {
  std::uint64_t quarantined = 0;
  for (const Json& entity : result.at("entities")) {
    const std::uint64_t parked = entity.at("quarantined");
    quarantined += parked;
    if (json) continue;
    std::string line = fmt::format(
        "{}: {}{}, {} rows copied, {} changes applied", entity_label(entity),
        entity.at("state").get<std::string>(),
        entity.at("reason").is_null() ? "" : " (" + entity.at("reason").get<std::string>() + ")",
        grouped(entity.at("rows_copied")), grouped(entity.at("changes_applied")));
    if (parked > 0) line += fmt::format(", {} in quarantine", grouped(parked));
    if (is_out_of_step(entity)) line += ", out of step";
    for (const auto& [column, count] : entity.at("adjusted").items()) {
      line += fmt::format(", {} values of {} adjusted", grouped(count), column);
    }
    print_line(line);
    if (!entity.at("problem").is_null()) print_line("  " + describe(entity.at("problem"), "  "));
  }
  if (json) print_json(result);
  if (!result.at("ok").get<bool>()) return Exit::failed;
  return quarantined > 0 ? Exit::quarantined : Exit::done;
}

void report_removal(const Json& result, bool json) {
  if (json) return print_json(result);
  for (const Json& line : result.at("removed")) print_line("Removed: " + line.get<std::string>());
  if (result.at("removed").empty() && result.at("left").empty()) {
    print_line("There was nothing to remove.");
  }
  for (const Json& line : result.at("left")) print_line("Left alone: " + line.get<std::string>());
}

std::string printable(std::string_view text) {
  std::string safe(text);
  const auto steers = [](unsigned char c) {
    return absl::ascii_iscntrl(c) && c != '\n' && c != '\t';
  };
  std::ranges::replace_if(safe, steers, '?');
  return safe;
}

std::string grouped(std::uint64_t number) {
  std::string digits = std::to_string(number);
  for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, 1, ',');
  return digits;
}

std::string size_text(std::uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  std::string_view prefixes = "kMGTPE";
  for (; bytes >= 1024UL * 1024; bytes /= 1024) prefixes.remove_prefix(1);
  return fmt::format("{:.1f} {}B", static_cast<double>(bytes) / 1024, prefixes.front());
}

std::string shell_word(const std::string& word) {
  const bool is_plain = std::ranges::all_of(word, [](char c) {
    return absl::ascii_isalnum(static_cast<unsigned char>(c)) ||
           std::string_view("/._-").contains(c);
  });
  return is_plain ? word : "'" + absl::StrReplaceAll(word, {{"'", "'\\''"}}) + "'";
}

}  // namespace rowtide::cli
