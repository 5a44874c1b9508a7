#include "hub/pipelines/definition.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "hub/pipelines/tree.h"

namespace rowtide::supervisor {
namespace {

// A scalar that can hold a secret.
struct Slot {
  Element* value = nullptr;
  std::string setting;
  std::optional<End> end;  // Absent for a mask's salt.
  bool is_path = false;    // Then it is a secret only if it is an upload.
};

std::vector<Slot> slots_of(Element& document, std::span<const Connector> connectors) {
  std::vector<Slot> slots;
  for (const End& end : ends_of(document)) {
    std::set<std::string_view> seen;
    for (const SettingSpec& spec : end.specs(connectors)) {
      const bool is_path = spec.type == SettingSpec::Type::path;
      Element* node = spec.secret || is_path ? tree::find(*end.node, spec.name) : nullptr;
      if (node == nullptr || !seen.insert(spec.name).second) continue;
      tree::for_each_scalar(*node, [&](Element& value) {
        slots.push_back({&value, std::string(spec.name), end, is_path});
      });
    }
  }
  const auto add_salts = [&](Element& entry) {
    Element* columns = tree::find(entry, "columns");
    if (columns == nullptr) return;
    for (Element& column : columns->children) {
      if (Element* salt = tree::find(column, "mask.salt")) slots.push_back({salt, "salt"});
    }
  };
  if (Element* defaults = tree::find(document, "defaults")) add_salts(*defaults);
  if (Element* entities = tree::find(document, "entities")) {
    for (Element& entry : entities->children) add_salts(entry);
  }
  return slots;
}

// Gives the loader's own words and line numbers. No stored secret takes part, so none can show.
void check_as_typed(const Submission& submission, const Definition& stored,
                    const LoadPolicy& policy, const Reader& read) {
  const auto variable = [&](const std::string& name) -> std::optional<std::string> {
    if (submission.variables.contains(name)) return submission.variables.at(name);
    if (stored.secrets.contains(name)) return "stored";
    return policy.variable(name);
  };
  read(submission.document, {policy.own.connectors, variable});
}

void drop_lines(Element& node) {
  node.line = 0;
  for (Element& child : node.children) drop_lines(child);
}

class Sealer {
 public:
  Sealer(Submission submission, const Definition& stored, std::span<const Connector> connectors)
      : given_(std::move(submission.variables)),
        stored_(stored),
        connectors_(connectors),
        result_{std::move(submission.document)} {
    Element earlier = stored.document;
    for (const Slot& slot : slots_of(earlier, connectors)) {
      stored_places_.emplace(place_of(slot), slot.value->text);
    }
  }

  Definition seal() && {
    const std::vector<Slot> slots = slots_of(result_.document, connectors_);
    std::set<const Element*> in_slots;
    for (const Slot& slot : slots) in_slots.insert(slot.value);
    tree::for_each_scalar(result_.document, [&](Element& value) {
      for (std::string& name : variables_in(value.text)) taken_.insert(std::move(name));
      if (!in_slots.contains(&value)) value.text = plain(value.text);
    });
    std::vector<const Slot*> kept;
    for (const Slot& slot : slots) {
      if (keeps_secret(slot)) {
        kept.push_back(&slot);
      } else {
        take_secret(slot);
      }
    }
    for (const Slot* slot : kept) {
      if (!slot->end || is_same_place(*slot->end, *slot->end->in(stored_.document), connectors_)) {
        continue;
      }
      throw Error(secret_needed(fmt::format("`{}` of `{}`", slot->setting, slot->end->node->key)));
    }
    return std::move(result_);
  }

 private:
  static std::string place_of(const Slot& slot) {
    if (!slot.end) return slot.setting;
    return (slot.end->is_source ? "" : "targets.") + slot.end->node->key + '.' + slot.setting;
  }

  std::string plain(const std::string& text) const {
    std::string result = substitute(text, given_);
    for (const std::string& name : variables_in(result)) {
      if (!stored_.secrets.contains(name)) continue;
      refuse_config(
          "config.secret_moved",
          fmt::format("{} stands for a stored secret that belongs elsewhere.", reference_to(name)),
          "Send a value in its place.");
    }
    return result;
  }

  bool keeps_secret(const Slot& slot) {
    const std::optional<std::string> name = sole_variable(slot.value->text);
    if (!name || given_.contains(*name) || !stored_.secrets.contains(*name) ||
        !stored_places_.contains({place_of(slot), slot.value->text})) {
      return false;
    }
    result_.secrets[*name] = stored_.secrets.at(*name);
    return true;
  }

  void take_secret(const Slot& slot) {
    const std::optional<std::string> name = sole_variable(slot.value->text);
    std::string secret = plain(slot.value->text);
    if (sole_variable(secret) || (slot.is_path && !is_upload(secret))) {
      slot.value->text = std::move(secret);  // One of the hub's own variables, or a file's name.
      return;
    }
    const std::string chosen = name ? *name : new_name(slot);
    result_.secrets[chosen] = std::move(secret);
    slot.value->text = reference_to(chosen);
  }

  // As SOURCE_PASSWORD. No variable in the document has it, or it would get this secret too.
  std::string new_name(const Slot& slot) {
    std::string stem =
        absl::AsciiStrToUpper((slot.end ? slot.end->node->key + '_' : "") + slot.setting);
    std::ranges::replace_if(
        stem, [](unsigned char c) { return !absl::ascii_isalnum(c); }, '_');
    std::string name = stem;
    for (int& number = uses_[stem]; !taken_.insert(name).second;) {
      name = fmt::format("{}_{}", stem, ++number + 1);
    }
    return name;
  }

  const Variables given_;
  const Definition& stored_;
  const std::span<const Connector> connectors_;
  Definition result_;
  std::set<std::pair<std::string, std::string>> stored_places_;
  std::set<std::string> taken_;
  std::map<std::string, int> uses_;
};

}  // namespace

Definition define(Submission submission, const Definition& stored, const LoadPolicy& policy,
                  const Reader& read) {
  check_as_typed(submission, stored, policy, read);
  drop_lines(submission.document);
  normalise(submission.document, submission.variables, policy.own.connectors);
  return Sealer(std::move(submission), stored, policy.own.connectors).seal();
}

Element with_secrets(const Definition& definition, std::span<const Connector> connectors) {
  Element document = definition.document;
  for (const Slot& slot : slots_of(document, connectors)) {
    const std::optional<std::string> name = sole_variable(slot.value->text);
    if (name && definition.secrets.contains(*name)) slot.value->text = definition.secrets.at(*name);
  }
  return document;
}

// Any setting might redirect a connection or weaken it, but for numbers and other secrets.
bool is_same_place(const End& end, const Element& earlier, std::span<const Connector> connectors) {
  using enum SettingSpec::Type;
  const auto is_same = [&](std::string_view name) {
    const Element* now = tree::find(*end.node, name);
    const Element* before = tree::find(earlier, name);
    return now == nullptr || before == nullptr ? now == before : tree::equal(*now, *before);
  };
  return is_same("url") && std::ranges::all_of(end.specs(connectors), [&](const SettingSpec& spec) {
           const bool is_harmless = spec.type == integer || spec.type == size ||
                                    spec.type == duration || spec.name == "allow_emptying" ||
                                    (spec.secret && spec.type != text_list);
           return is_harmless || is_same(spec.name);
         });
}

Problem secret_needed(std::string_view what) {
  return {.code = "config.secret_needed",
          .summary = fmt::format("The stored {} does not follow a change of the connection.", what),
          .fix = "Send the secret again with the change."};
}

}  // namespace rowtide::supervisor
