#include "config/document.h"

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <optional>
#include <sstream>
#include <string_view>
#include <utility>

#include "base/utf8.h"

namespace rowtide {
namespace {

constexpr std::size_t deepest_nesting = 32;
constexpr std::size_t most_expanded_bytes = std::size_t{64} << 20;
constexpr auto quoting_advice =
    "Put a value in single quotes if it starts with punctuation or holds ': ' or ' #'.";

// Recognises common results of pasting from a web page or a chat, which the parser's own message
// does not explain.
std::string advice_for(const std::string& text) {
  if (text.starts_with("```")) return "Remove the lines of backticks around the text.";
  if (text.contains("\u00A0")) return "The file holds a no-break space. Retype it as a plain one.";
  if (text.contains("\n\t")) return "A line is indented with a tab. Use spaces.";
  if (text.contains("cron: *") || text.contains("cron: @")) return "Put the `cron` in quotes.";
  return fmt::format(
      "Line up the keys of one block. {} Between braces or brackets, quote '${{NAME}}' too.",
      quoting_advice);
}

// Builds the tree from the parser's events. yaml-cpp's own tree keeps repeated keys in silence, and
// puts no limit on aliases.
class TreeBuilder : public YAML::EventHandler {
 public:
  TreeBuilder(std::string_view source, Report& report) : source_(source), report_(report) {}

  Element take_root() { return std::move(root_); }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    finish({.text = spells_null(mark) ? "null" : "", .line = mark.line + 1}, anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    // An unquoted password that starts with '!' would otherwise lose its first word.
    if (tag != "?" && tag != "!" && tag != "tag:yaml.org,2002:str") {
      report_.add(mark.line + 1, "config.bad_yaml", "A value starts with '!', as a YAML tag does.",
                  quoting_advice);
    }
    if (!is_utf8(value)) {
      give_up(mark.line + 1, "config.bad_yaml", "The text is not UTF-8.",
              "Save the file as UTF-8.");
    }
    finish({.shape = Element::Shape::scalar, .text = value, .line = mark.line + 1}, anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchored_.find(anchor);
    if (found == anchored_.end()) {
      give_up(mark.line + 1, "config.bad_yaml", "An alias refers to the value that holds it.",
              "Write the value out.");
    }
    Element copy = copy_of(found->second, open_.size());
    copy.line = mark.line + 1;
    finish(std::move(copy), YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(Element::Shape::list, mark, anchor);
  }
  void OnSequenceEnd() override { close(); }

  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(Element::Shape::map, mark, anchor);
  }
  void OnMapEnd() override { close(); }

 private:
  struct Collection {
    Element node;
    YAML::anchor_t anchor = YAML::NullAnchor;
    std::optional<Element> key;  // Read, and waiting for its value.
    std::map<std::string, int> key_lines;
    std::vector<Element> merged;  // The maps named by `<<`.
  };

  [[noreturn]] void give_up(int line, std::string code, std::string summary, std::string fix) {
    report_.add(line, std::move(code), std::move(summary), std::move(fix));
    report_.throw_if_any();
    std::unreachable();
  }

  // The parser tells `if_unfit: null` from `if_unfit:` only by where the mark points.
  bool spells_null(const YAML::Mark& mark) const {
    const auto start = std::min(static_cast<std::size_t>(mark.pos), source_.size());
    const std::string_view rest = source_.substr(start);
    const bool is_key = !open_.empty() && open_.back().node.shape == Element::Shape::map &&
                        !open_.back().key.has_value();
    const std::string_view word = rest.substr(0, rest.find_first_of(is_key ? ": " : " \t\r\n,]}"));
    return absl::EqualsIgnoreCase({word.data(), word.size()}, "null");
  }

  void charge(const Element& node) {
    bytes_ += sizeof(Element) + node.text.size() + node.key.size();
    if (bytes_ <= most_expanded_bytes) return;
    give_up(node.line, "config.too_large",
            fmt::format("The file takes more than {} MB once its aliases are expanded.",
                        most_expanded_bytes >> 20),
            "Use `defaults` and wildcards in place of repeated entries.");
  }

  void limit_nesting(std::size_t depth, int line) {
    if (depth < deepest_nesting) return;
    give_up(line, "config.too_deep",
            fmt::format("Values are nested more than {} deep.", deepest_nesting),
            "Check the brackets and the indentation.");
  }

  Element copy_of(const Element& original, std::size_t depth) {
    limit_nesting(depth, original.line);
    charge(original);
    Element copy{original.shape, original.text, original.line, original.key};
    for (const Element& child : original.children)
      copy.children.push_back(copy_of(child, depth + 1));
    return copy;
  }

  void open(Element::Shape shape, const YAML::Mark& mark, YAML::anchor_t anchor) {
    limit_nesting(open_.size(), mark.line + 1);
    open_.push_back({.node = {.shape = shape, .line = mark.line + 1}, .anchor = anchor});
  }

  void close() {
    Collection done = std::move(open_.back());
    open_.pop_back();
    for (Element& map : done.merged) {
      for (Element& entry : map.children) {
        if (done.key_lines.emplace(entry.key, entry.line).second) {
          done.node.children.push_back(std::move(entry));
        }
      }
    }
    finish(std::move(done.node), done.anchor);
  }

  void finish(Element node, YAML::anchor_t anchor) {
    charge(node);
    if (anchor != YAML::NullAnchor) anchored_[anchor] = copy_of(node, 0);
    if (open_.empty()) {
      if (node.shape == Element::Shape::null) return;
      if (root_.shape != Element::Shape::null) {
        give_up(node.line, "config.bad_yaml", "A second YAML document starts here.",
                "Keep one pipeline in each file, and check the indentation.");
      }
      root_ = std::move(node);
      return;
    }
    Collection& parent = open_.back();
    if (parent.node.shape == Element::Shape::list) {
      parent.node.children.push_back(std::move(node));
    } else if (!parent.key) {
      parent.key = std::move(node);
    } else {
      add_entry(parent, *std::exchange(parent.key, std::nullopt), std::move(node));
    }
  }

  void add_entry(Collection& map, const Element& key, Element value) {
    if (key.text.empty()) {
      report_.add(key.line, "config.bad_yaml", "A key is missing, or is not text.", quoting_advice);
    } else if (key.text == "<<") {
      add_merged(map, std::move(value));
    } else if (const auto [first, fresh] = map.key_lines.emplace(key.text, key.line); !fresh) {
      report_.add(key.line, "config.duplicate_key",
                  fmt::format("The key {} is already on line {}.", shown(key.text), first->second),
                  "Keep one of them.");
    } else {
      value.key = key.text;
      value.line = key.line;
      map.node.children.push_back(std::move(value));
    }
  }

  void add_merged(Collection& map, Element value) {
    if (value.shape == Element::Shape::map) {
      map.merged.push_back(std::move(value));
    } else if (value.shape == Element::Shape::list) {
      for (Element& item : value.children) add_merged(map, std::move(item));
    } else {
      report_.add(value.line, "config.bad_yaml", "`<<` can only merge keys.", "Write `<<: *name`.");
    }
  }

  std::string_view source_;
  Report& report_;
  std::vector<Collection> open_;
  std::map<YAML::anchor_t, Element> anchored_;
  std::size_t bytes_ = 0;
  Element root_;
};

}  // namespace

Element parse_document(std::string text, Report& report) {
  // The parser's marks do not count a byte order mark.
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());
  // YAML ends a line at a lone CR too, and the parser does not. UTF-16 has zero bytes.
  if (!text.contains('\0')) absl::StrReplaceAll({{"\r\n", "\n"}, {"\r", "\n"}}, &text);

  std::istringstream stream(text);
  TreeBuilder builder(text, report);
  try {
    YAML::Parser parser(stream);
    // Stray punctuation makes the parser yield empty documents for ever.
    constexpr int most_documents = 8;
    for (int documents = 0; parser.HandleNextDocument(builder); ++documents) {
      if (documents == most_documents) throw YAML::Exception(YAML::Mark::null_mark(), "stray text");
    }
  } catch (const YAML::Exception& error) {
    report.add(error.mark.line + 1, {.code = "config.bad_yaml",
                                     .summary = "This is not valid YAML.",
                                     // After a colon it quotes the file, which may hold secrets.
                                     .cause = error.msg.substr(0, error.msg.find(':')),
                                     .fix = advice_for(text)});
    report.throw_if_any();
  }
  return builder.take_root();
}

}  // namespace rowtide
