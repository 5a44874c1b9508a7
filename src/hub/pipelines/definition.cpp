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
struct SecretField {
  Element* value = nullptr;
  std::string setting;
  std::optional<End> end;  // Absent for a mask's salt.
  bool is_path = false;    // Then it is a secret only if it is an upload.
};

std::vector<SecretField> secret_fields(Element& document, std::span<const Connector> connectors) {
  std::vector<SecretField> fields;
  for (const End& end : ends_of(document)) {
    std::set<std::string_view> seen;
    for (const SettingSpec& spec : end.specs(connectors)) {
      const bool is_path = spec.type == SettingSpec::Type::path;
      Element* node = spec.secret || is_path ? tree::find(*end.node, spec.name) : nullptr;
      if (node == nullptr || !seen.insert(spec.name).second) continue;
      tree::for_each_scalar(*node, [&](Element& value) {
        fields.push_back({&value, std::string(spec.name), end, is_path});
      });
    }
  }
  const auto add_salts = [&](Element& entry) {
    Element* columns = tree::find(entry, "columns");
    if (columns == nullptr) return;
    for (Element& column : columns->children) {
      if (Element* salt = tree::find(column, "mask.salt")) fields.push_back({salt, "salt"});
    }
  };
  if (Element* defaults = tree::find(document, "defaults")) add_salts(*defaults);
  if (Element* entities = tree::find(document, "entities")) {
    for (Element& entry : entities->children) add_salts(entry);
  }
  return fields;
}

// Loads the file as it was sent, so that errors have the loader's words and line numbers. Stored
// secrets are replaced by a placeholder, so no error can show one.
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

// Moves the secrets of a submission out of its document, and leaves a ${NAME} for each.
class SecretExtractor {
 public:
  SecretExtractor(Submission submission, const Definition& stored,
                  std::span<const Connector> connectors)
      : given_(std::move(submission.variables)),
        stored_(stored),
        connectors_(connectors),
        result_{std::move(submission.document)} {
    Element earlier = stored.document;
    for (const SecretField& field : secret_fields(earlier, connectors)) {
      stored_places_.emplace(place_of(field), field.value->text);
    }
  }

  Definition extract() && {
    const std::vector<SecretField> fields = secret_fields(result_.document, connectors_);
    std::set<const Element*> in_fields;
    for (const SecretField& field : fields) in_fields.insert(field.value);
    tree::for_each_scalar(result_.document, [&](Element& value) {
      for (std::string& name : variables_in(value.text)) taken_.insert(std::move(name));
      if (!in_fields.contains(&value)) value.text = plain(value.text);
    });
    std::vector<const SecretField*> kept;
    for (const SecretField& field : fields) {
      if (keeps_secret(field)) {
        kept.push_back(&field);
      } else {
        take_secret(field);
      }
    }
    for (const SecretField* field : kept) {
      if (!field->end ||
          is_same_place(*field->end, *field->end->in(stored_.document), connectors_)) {
        continue;
      }
      throw Error(
          secret_needed(fmt::format("`{}` of `{}`", field->setting, field->end->node->key)));
    }
    return std::move(result_);
  }

 private:
  static std::string place_of(const SecretField& field) {
    if (!field.end) return field.setting;
    return (field.end->is_source ? "" : "targets.") + field.end->node->key + '.' + field.setting;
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

  bool keeps_secret(const SecretField& field) {
    const std::optional<std::string> name = sole_variable(field.value->text);
    if (!name || given_.contains(*name) || !stored_.secrets.contains(*name) ||
        !stored_places_.contains({place_of(field), field.value->text})) {
      return false;
    }
    result_.secrets[*name] = stored_.secrets.at(*name);
    return true;
  }

  void take_secret(const SecretField& field) {
    const std::optional<std::string> name = sole_variable(field.value->text);
    std::string secret = plain(field.value->text);
    if (sole_variable(secret) || (field.is_path && !is_upload(secret))) {
      field.value->text = std::move(secret);  // One of the hub's own variables, or a file's name.
      return;
    }
    const std::string chosen = name ? *name : new_name(field);
    result_.secrets[chosen] = std::move(secret);
    field.value->text = reference_to(chosen);
  }

  // A name such as SOURCE_PASSWORD. It must be unused, or another variable would get this secret.
  std::string new_name(const SecretField& field) {
    std::string stem =
        absl::AsciiStrToUpper((field.end ? field.end->node->key + '_' : "") + field.setting);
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
  return SecretExtractor(std::move(submission), stored, policy.own.connectors).extract();
}

Element with_secrets(const Definition& definition, std::span<const Connector> connectors) {
  Element document = definition.document;
  for (const SecretField& field : secret_fields(document, connectors)) {
    const std::optional<std::string> name = sole_variable(field.value->text);
    if (name && definition.secrets.contains(*name))
      field.value->text = definition.secrets.at(*name);
  }
  return document;
}

// Any setting except a number or another secret might redirect a connection or weaken it.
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
                                    spec.name == "atomicity" ||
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
