#include "hub/pipelines/normal_form.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <utility>

#include "base/percent.h"
#include "config/specs.h"
#include "config/variables.h"
#include "hub/pipelines/tree.h"

namespace rowtide::supervisor {
namespace {

using Shape = Element::Shape;

// Where a key comes twice it stays twice, for the loader to refuse.
void nest_into(Element& map, Element entry) {
  if (const std::size_t dot = entry.key.find('.'); dot != std::string::npos) {
    Element group{.shape = Shape::map, .key = entry.key.substr(0, dot)};
    entry.key.erase(0, dot + 1);
    nest_into(group, std::move(entry));
    entry = std::move(group);
  }
  Element* known = tree::find(map, entry.key);
  if (known == nullptr || known->shape != Shape::map || entry.shape != Shape::map ||
      entry.key == "columns") {
    map.children.push_back(std::move(entry));
    return;
  }
  for (Element& inner : entry.children) nest_into(*known, std::move(inner));
}

void tidy_settings(Element& node) {
  if (node.shape != Shape::map) return;
  for (Element& entry : std::exchange(node.children, {})) {
    absl::AsciiStrToLower(&entry.key);
    if (entry.key == "columns") {
      if (entry.shape == Shape::null) continue;
      for (Element& column : entry.children) tidy_settings(column);
    } else if (entry.shape == Shape::null && !entry.text.empty()) {
      entry.shape = Shape::scalar;  // As in `if_unfit: null`.
    } else {
      tidy_settings(entry);
    }
    nest_into(node, std::move(entry));
  }
}

// Returns what follows the first `mark`, and leaves what precedes it.
std::string cut_after(std::string& text, char mark) {
  const std::size_t at = text.find(mark);
  if (at == std::string::npos) return {};
  std::string rest = text.substr(at + 1);
  text.resize(at);
  return rest;
}

std::string with_leading_variable(std::string url, const Variables& given) {
  absl::StripAsciiWhitespace(&url);
  const std::size_t size = url.starts_with("${") ? url.find('}') + 1 : 0;
  std::string start = substitute(url.substr(0, size), given);
  absl::StripAsciiWhitespace(&start);
  return url.replace(0, size, start);
}

// The long form wins over a parameter, and a parameter over the URL's own part.
void unpack_url(const End& end, std::span<const Connector> connectors) {
  Element& node = *end.node;
  std::string url = tree::text_at(node, "url");
  if (url.starts_with("${")) return;
  const auto offer = [&](std::string_view name, const std::string& encoded) {
    if (tree::find(node, name) != nullptr) return;
    tree::put(node, name, tree::scalar(substitute(encoded, {}, percent_decoded)));
  };

  const std::size_t after_scheme = url.find("://") + 3;
  std::string hosts = url.substr(after_scheme);
  const std::string query = cut_after(hosts, '?');
  std::string database = cut_after(hosts, '/');
  if (database.ends_with('/')) database.pop_back();
  std::string user = hosts.substr(0, hosts.contains('@') ? hosts.rfind('@') : 0);
  hosts.erase(0, hosts.rfind('@') + 1);
  const std::string password = cut_after(user, ':');

  url = absl::AsciiStrToLower(url.substr(0, after_scheme)) + hosts;
  const std::vector<SettingSpec> specs = end.specs(connectors);
  for (const absl::string_view pair : absl::StrSplit(query, '&', absl::SkipEmpty())) {
    std::string name(pair);
    const std::string value = cut_after(name, '=');
    const auto is_name = [name = percent_decoded(name)](std::string_view own) {
      return absl::EqualsIgnoreCase({own.data(), own.size()}, name);
    };
    const auto spec = std::ranges::find_if(specs, [&](const SettingSpec& one) {
      return is_name(one.name) || std::ranges::any_of(one.aliases, is_name);
    });
    if (spec != specs.end()) {
      offer(spec->name, value);
    } else {  // `host` or `port`
      url.append(url.contains('?') ? "&" : "?").append(pair.data(), pair.size());
    }
  }
  if (!user.empty()) offer("user", user);
  if (!password.empty()) offer("password", password);
  if (!database.empty()) offer("database", database);
  tree::put(node, "url", tree::scalar(url));
}

}  // namespace

std::vector<SettingSpec> End::specs(std::span<const Connector> connectors) const {
  const std::string url = tree::text_at(*node, "url");
  const std::string scheme = absl::AsciiStrToLower(url.substr(0, url.find("://")));
  std::vector<SettingSpec> all;
  const auto add = [&](std::span<const SettingSpec> more) {
    all.insert(all.end(), more.begin(), more.end());
  };
  add(endpoint_settings());
  if (!is_source) add(common_target_settings());
  for (const Connector& connector : connectors) {
    if (!url.starts_with("${") && std::ranges::count(connector.schemes, scheme) == 0) continue;
    add(is_source ? connector.source_settings : connector.target_settings);
  }
  return all;
}

const Element* End::in(const Element& document) const {
  return tree::find(document, is_source ? "source" : "targets." + node->key);
}

std::vector<End> ends_of(Element& document) {
  std::vector<End> ends;
  if (Element* source = tree::find(document, "source")) ends.push_back({source, true});
  if (Element* targets = tree::find(document, "targets")) {
    for (Element& target : targets->children) ends.push_back({&target, false});
  }
  return ends;
}

void normalise_entry(Element& entry) { tidy_settings(entry); }

void normalise(Element& document, const Variables& given, std::span<const Connector> connectors) {
  for (Element& section : document.children) absl::AsciiStrToLower(&section.key);
  std::erase_if(document.children, [](const Element& one) { return one.shape == Shape::null; });
  for (const End& end : ends_of(document)) {
    Element& node = *end.node;
    if (node.shape == Shape::scalar) {
      node.shape = Shape::map;
      tree::put(node, "url", tree::scalar(std::exchange(node.text, {})));
    }
    tidy_settings(node);
    std::string& url = tree::find(node, "url")->text;
    url = with_leading_variable(url, given);
    unpack_url(end, connectors);
  }
  if (Element* defaults = tree::find(document, "defaults")) tidy_settings(*defaults);
  if (Element* entities = tree::find(document, "entities")) {
    for (Element& entry : entities->children) tidy_settings(entry);
  }
  if (Element* schedules = tree::find(document, "schedules")) {
    for (Element& entry : schedules->children) tidy_settings(entry);
  }
}

std::string literal(const std::string& value) {
  return absl::StrReplaceAll(value, {{"${", "$${"}});
}

std::string reference_to(const std::string& name) { return "${" + name + '}'; }

std::optional<std::string> sole_variable(std::string_view text) {
  if (!text.starts_with("${") || text.find('}') != text.size() - 1) return std::nullopt;
  return std::string(text.substr(2, text.size() - 3));
}

std::vector<std::string> variables_in(std::string_view text) {
  std::vector<std::string> names;
  expand_variables(text, {.variable = [&](const std::string& name) {
                     names.push_back(name);
                     return std::string();
                   }});
  return names;
}

std::string substitute(std::string_view text, const Variables& given,
                       std::string (*decode)(std::string_view)) {
  // No valid text holds a zero byte, so one can mark where a variable stands.
  const std::string mark(1, '\0');
  const auto value_of = [&](const std::string& name) {
    return given.contains(name) ? given.at(name) : mark + '{' + name + '}';
  };
  return absl::StrReplaceAll(expand_variables(text, {.variable = value_of}, decode),
                             {{"${", "$${"}, {mark, "$"}});
}

}  // namespace rowtide::supervisor
