#pragma once

#include <algorithm>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "config/document.h"
#include "config/load.h"
#include "config/report.h"

namespace rowtide {

// A key of the file under its whole name, as "copy.readers".
struct ConfigField {
  std::string name;
  const Element* node = nullptr;
};

using Fields = std::vector<ConfigField>;
using Specs = std::span<const SettingSpec>;

// The last field of that name, which overrides any earlier one. Null if there is none.
const Element* find_field(const Fields& fields, std::string_view name);

void add_names(std::vector<std::string>& names, Specs specs);

// Converts a choice to an enum whose enumerators are in the order of the setting's choices.
template <typename Enum>
Enum chosen(const Settings& settings, Specs specs, std::string_view name) {
  const auto& choices = std::ranges::find(specs, name, &SettingSpec::name)->choices;
  return static_cast<Enum>(std::ranges::find(choices, settings.text(name)) - choices.begin());
}

// Turns the nodes of one pipeline into settings. It reports what is wrong, and goes on.
class FieldReader {
 public:
  // Paths are relative to `folder`.
  FieldReader(const LoadContext& context, std::filesystem::path folder, Report& report)
      : context_(context), folder_(std::move(folder)), report_(report) {}

  const LoadContext& context() const { return context_; }
  Report& report() { return report_; }

  // Whether `node` has that shape. If not, reports it with an example of what `what` should be.
  bool expect(const Element& node, Element::Shape shape, std::string_view what,
              std::string_view example);

  // The keys of a map, nested ones included, that are `known` in any letter case.
  Fields fields(const Element& map, const std::vector<std::string>& known);

  // Copies into `settings`, in order, the fields that `specs` declares. Returns whether all were
  // valid.
  bool apply(const Fields& fields, Specs specs, Settings& settings);
  // Sets one setting from text whose variables are already replaced. Throws Error.
  void set(const SettingSpec& spec, const std::string& text, Settings& settings) const;

 private:
  void gather(const Element& map, const std::string& prefix, const std::vector<std::string>& known,
              Fields& found);
  void report_unknown(const Element& entry, const std::string& prefix,
                      const std::vector<std::string>& known);
  void set_from(const Element& node, const SettingSpec& spec, Settings& settings) const;

  const LoadContext& context_;
  std::filesystem::path folder_;
  Report& report_;
};

}  // namespace rowtide
