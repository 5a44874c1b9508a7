#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace rowtide {

// Where a form shows a setting.
enum class Section : std::uint8_t { base, advanced, security };

// What a value stands for, where a form can offer more than a box to type it in.
enum class Holds : std::uint8_t {
  anything,
  certificate,  // A file of certificates, or of revoked ones.
  private_key,  // A file with a private key, and perhaps its certificate.
  columns,      // The names of target columns: one in a text, several in a list.
  key_columns,  // Like `columns`, but only those of the key.
};

// The one declaration of a setting. Validation, the reference tables and forms are made from it.
struct SettingSpec {
  enum class Type : std::uint8_t {
    text,
    path,       // Of a file. In a pipeline file, relative to that file.
    choice,     // One of `choices`, in any letter case.
    boolean,    // true, false, yes, no, on, off
    integer,    // From `min` to `max`.
    size,       // 512kB, 10GB, or bare bytes; from `min` to `max` bytes.
    duration,   // 500ms, 30s, 5m, or bare seconds; from `min` to `max` milliseconds.
    text_list,  // A list in a file, or a,b,c in a URL.
  };

  // What a setting gives access to on Rowtide's machine, besides the file of a `path`. A hub
  // refuses such a setting unless its admin has allowed that access.
  enum class Reach : std::uint8_t { none, identity, programs };

  std::string_view name;  // A dot nests it in a file: "document_key.prefix".
  Type type = Type::text;
  std::string_view help;
  std::string_view default_value;  // As a user would type it. Empty: there is none.
  std::vector<std::string_view> choices;
  std::int64_t min = 0;
  std::int64_t max = std::numeric_limits<std::int64_t>::max();
  bool secret = false;
  // Other names that it has in URLs, such as the driver's own. Matched in any letter case.
  std::vector<std::string_view> aliases;
  Reach reach = Reach::none;

  std::string_view label;  // Empty where the name reads well as words.
  Section section = Section::advanced;
  Holds holds = Holds::anything;
};

// The setting's label, or else its name as words: "Connect timeout".
std::string label_of(const SettingSpec& spec);

// Values that have passed their SettingSpec. The getters return the default for a setting that
// the user left out, and an empty or zero value if it has none.
class Settings {
 public:
  Settings() = default;
  // All defaults.
  explicit Settings(std::span<const SettingSpec> specs);

  // Parses `typed` as a user wrote it. Throws Error "config.bad_value", with no secret in it.
  void set(const SettingSpec& spec, std::string_view typed);
  void set_list(const SettingSpec& spec, std::vector<std::string> items);

  // Whether the setting has a value, the user's or a default. An empty text from the user counts.
  bool has(std::string_view name) const;
  std::string text(std::string_view name) const;  // text, path, choice
  bool flag(std::string_view name) const;
  std::int64_t integer(std::string_view name) const;  // integer, size
  std::chrono::milliseconds duration(std::string_view name) const;
  std::vector<std::string> list(std::string_view name) const;

  // A value as text that is equal for equal values.
  std::string canonical(std::string_view name) const;

  // A confined connector logs in only with what it is given: never with a password file, a
  // certificate, a variable or a cloud role that it finds on the machine.
  void confine() { is_confined_ = true; }
  bool is_confined() const { return is_confined_; }

  bool operator==(const Settings&) const = default;

 private:
  using Value = std::variant<std::string, bool, std::int64_t, std::vector<std::string>>;

  std::map<std::string, Value, std::less<>> values_;
  bool is_confined_ = false;
};

}  // namespace rowtide
