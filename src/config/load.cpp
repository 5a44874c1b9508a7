#include "config/load.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>
#include <xxhash.h>

#include <cerrno>
#include <fstream>
#include <iterator>
#include <map>
#include <system_error>
#include <utility>

#include "base/pattern.h"
#include "config/endpoints.h"
#include "config/reading.h"
#include "config/specs.h"

namespace rowtide {
namespace {

// The YAML scanner can take over 200 bytes for each one that it reads.
constexpr std::size_t largest_file = mebibyte;
constexpr std::size_t longest_name = 48;
constexpr std::size_t most_targets = 64;

bool is_name_character(unsigned char c) { return absl::ascii_isalnum(c) || c == '_' || c == '-'; }

PipelineConfig pipeline_from(const Settings& settings) {
  PipelineConfig pipeline{
      .name = settings.text("name"),
      .journal = {static_cast<std::uint64_t>(settings.integer("journal.max_size")),
                  chosen<OnJournalFull>(settings, pipeline_settings(), "journal.on_full"),
                  settings.duration("journal.gather")},
      .memory = static_cast<std::size_t>(settings.integer("memory")),
      .follows = settings.flag("follow"),
      .recursion_protection = settings.flag("recursion_protection"),
      .conflict_winner = chosen<ConflictWinner>(settings, pipeline_settings(), "conflict_winner")};
  if (settings.has("retry.limit")) pipeline.retry.limit = settings.integer("retry.limit");
  if (settings.has("retry.wait")) pipeline.retry.wait = settings.duration("retry.wait");
  return pipeline;
}

std::map<std::string, std::string> read_labels(const std::vector<std::string>& items) {
  static const Pattern label(R"((?s)((?!__)[a-z_]\w*)\s*=\s*(.*))");
  std::map<std::string, std::string> labels;
  for (const std::string& item : items) {
    const std::optional<std::string> name = label.replaced(item, "$1");
    if (name && labels.emplace(*name, label.replaced(item, "$2").value_or("")).second) continue;
    refuse_config(
        "config.bad_value", "The value of `labels` is not valid.",
        "Write each as name=value, with a name of its own made of letters, digits and `_`.");
  }
  return labels;
}

// Null, and reported, if the section is missing or empty.
const Element* required_section(const Fields& fields, std::string_view name,
                                std::string_view example, Report& report) {
  const Element* node = find_field(fields, name);
  if (node != nullptr && (node->shape == Element::Shape::scalar || !node->children.empty()))
    return node;
  report.add(node != nullptr ? node->line : 0, "config.missing_key",
             fmt::format("The pipeline has no `{}`.", name), fmt::format("Add {}", example));
  return nullptr;
}

std::vector<TargetConfig> read_targets(const Element& map, FieldReader& reader) {
  std::vector<TargetConfig> targets;
  for (const Element& entry : map.children) {
    if (targets.size() == most_targets) {
      reader.report().add(entry.line, "config.too_large",
                          fmt::format("The pipeline has more than {} targets.", most_targets),
                          "Split it into several pipelines.");
      break;
    }
    targets.push_back(read_target(entry, reader));
  }
  return targets;
}

void read_sections(const Fields& fields, Entities entities, PipelineConfig& pipeline,
                   FieldReader& reader) {
  constexpr auto source_example = "source: scheme://user@host/database";
  constexpr auto targets_example = "targets: {mirror: scheme://user@host/database}";
  constexpr auto entities_example = "entities: [public.orders]";
  Report& report = reader.report();

  if (const Element* source = required_section(fields, "source", source_example, report)) {
    pipeline.source = read_source(*source, reader);
  }
  const Element* targets = required_section(fields, "targets", targets_example, report);
  if (targets != nullptr &&
      reader.expect(*targets, Element::Shape::map, "`targets`", targets_example)) {
    pipeline.targets = read_targets(*targets, reader);
    for (const Element& entry : targets->children) {
      check_name(entry.key, "The target's name", entry.line, report);
    }
  }
  const Element* list = entities == Entities::required
                            ? required_section(fields, "entities", entities_example, report)
                            : find_field(fields, "entities");
  if (list != nullptr &&
      reader.expect(*list, Element::Shape::list, "`entities`", entities_example)) {
    pipeline.entities =
        read_entities(*list, find_field(fields, "defaults"), pipeline.targets, reader);
  }
  if (const Element* schedules = find_field(fields, "schedules")) {
    pipeline.schedules = read_schedules(*schedules, pipeline.targets, reader);
  }
}

// Both ends must support marks. Otherwise the protection would silently do nothing.
void check_recursion_protection(const PipelineConfig& pipeline, int line, Report& report) {
  const auto require_marks = [&](const Connector* connector) {
    if (connector == nullptr || connector->marks_writes) return;
    report.add(line, "config.no_recursion_protection",
               fmt::format("`recursion_protection` does not work with {}.", connector->title),
               "Remove it, or give that system a pipeline of its own without it.");
  };
  require_marks(pipeline.source.connector);
  for (const TargetConfig& target : pipeline.targets) require_marks(target.connector);
}

Element scalar_node(const std::string& text) {
  return {.shape = Element::Shape::scalar, .text = text};
}

Element list_node(const std::vector<std::string>& texts) {
  Element list{.shape = Element::Shape::list};
  for (const std::string& text : texts) list.children.push_back(scalar_node(text));
  return list;
}

// Names the targets of a command line after their connectors: postgres, mongodb, postgres_2.
void name_after_connectors(std::vector<TargetConfig>& targets) {
  std::map<std::string_view, int> uses;
  for (TargetConfig& target : targets) {
    const std::string_view kind = target.connector != nullptr ? target.connector->name : "target";
    const int use = ++uses[kind];
    target.name = use == 1 ? std::string(kind) : fmt::format("{}_{}", kind, use);
  }
}

std::string literal_pattern(std::string_view text) {
  std::string pattern;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool is_plain = absl::ascii_isalnum(byte) || c == '_' || !absl::ascii_isascii(byte);
    pattern += is_plain ? std::string{c} : (c == '.' ? "\\." : fmt::format("\\x{:02x}", byte));
  }
  return pattern;
}

void exclude_tables(const std::vector<std::string>& names, PipelineConfig& pipeline,
                    Report& report) {
  std::vector<EntityConfig>& entries = pipeline.entities;
  if (names.empty() || entries.empty()) return;
  std::vector<std::string> patterns;
  for (const std::string& name : names) {
    report.attempt(0, [&] { pipeline.excluded.push_back(parse_table_name(name)); });
  }
  std::ranges::transform(pipeline.excluded, std::back_inserter(patterns), exclusion_pattern);
  if (std::ranges::none_of(entries, &EntityConfig::is_wildcard)) {
    report.add(0, "config.misplaced_key", "--exclude applies only to a wildcard.",
               "Give one, such as 'public.*', or remove --exclude.");
  }
  const PatternList excluded(patterns);
  for (EntityConfig& entry : entries) {
    if (entry.is_wildcard()) entry.filter.tables.exclude = excluded;
  }
}

// Uses only the hosts and databases, so that a new password or setting still finds the same state.
std::string name_from_urls(const PipelineConfig& pipeline) {
  const auto place = [](const auto& end) {
    return to_string(Endpoint{.scheme = std::string(end.connector->name),
                              .hosts = end.endpoint.hosts,
                              .database = end.endpoint.database});
  };
  std::string places = place(pipeline.source);
  for (const TargetConfig& target : pipeline.targets) places += '\n' + place(target);

  std::string stem = absl::AsciiStrToLower(pipeline.source.endpoint.database.substr(0, 32));
  std::ranges::replace_if(
      stem, [](unsigned char c) { return !absl::ascii_isalnum(c); }, '_');
  return fmt::format("{}_{:08x}", stem.empty() ? "pipeline" : stem,
                     XXH32(places.data(), places.size(), 0));
}

}  // namespace

std::string read_file(const std::filesystem::path& file) {
  if (file.string().contains("://")) {
    refuse_config("config.unreadable", "A URL stands where the pipeline file belongs.",
                  "Name a file, or give URLs with --from and --to.");
  }
  std::ifstream stream(file, std::ios::binary);
  std::string text(largest_file + 1, '\0');
  stream.read(text.data(), static_cast<std::streamsize>(text.size()));
  if (!stream.is_open() || stream.bad()) {
    throw Error({.code = "config.unreadable",
                 .summary = fmt::format("Cannot read the file {}.", file.string()),
                 .cause = std::generic_category().message(errno),
                 .fix = "Check the path and the file's permissions."});
  }
  text.resize(static_cast<std::size_t>(stream.gcount()));
  if (text.size() > largest_file) {
    refuse_config("config.too_large",
                  fmt::format("{} is larger than {} MB.", file.string(), largest_file / mebibyte),
                  "Check that it is a pipeline file. Wildcards and `defaults` shorten one.");
  }
  return text;
}

std::string exclusion_pattern(const TableName& table) {
  const bool takes_any_schema = table.schema.empty() || table.schema == any_schema;
  return fmt::format("(?-i){}\\.{}", takes_any_schema ? ".*" : literal_pattern(table.schema),
                     table.name.empty() ? ".*" : literal_pattern(table.name));
}

bool is_valid_name(std::string_view name) {
  return !name.empty() && name.size() <= longest_name &&
         std::ranges::all_of(name, is_name_character);
}

void check_name(const std::string& name, std::string_view what, int line, Report& report) {
  if (is_valid_name(name)) return;
  report.add(line, "config.bad_name", fmt::format("{} {} is not valid.", what, shown(name)),
             fmt::format("Give it a name of 1 to {} letters, digits, `_` and `-`.", longest_name));
}

PipelineConfig read_pipeline(const Element& root, const std::string& usual_name, Entities entities,
                             FieldReader& reader) {
  Report& report = reader.report();
  if (root.shape != Element::Shape::map) {
    report.add(
        root.line, "config.not_a_pipeline",
        root.shape == Element::Shape::null ? "The file is empty." : "The file holds no keys.",
        "Write YAML with the keys `source`, `targets` and `entities`.");
    report.throw_if_any();
  }

  std::vector<std::string> known{"source", "targets", "defaults", "entities", "schedules"};
  add_names(known, pipeline_settings());
  const Fields fields = reader.fields(root, known);
  Settings settings(pipeline_settings());
  reader.apply(fields, pipeline_settings(), settings);

  PipelineConfig pipeline = pipeline_from(settings);
  if (const Element* name = find_field(fields, "name"); name == nullptr) {
    pipeline.name = usual_name;
    check_name(pipeline.name, "With no `name`, the pipeline takes the file's, and", 0, report);
  } else if (settings.has("name")) {
    check_name(pipeline.name, "The pipeline's name", name->line, report);
  }
  if (const Element* labels = find_field(fields, "labels")) {
    report.attempt(labels->line, [&] { pipeline.labels = read_labels(settings.list("labels")); });
  }
  read_sections(fields, entities, pipeline, reader);
  if (pipeline.recursion_protection) {
    check_recursion_protection(pipeline, find_field(fields, "recursion_protection")->line, report);
  } else if (pipeline.conflict_winner != ConflictWinner::automatic) {
    report.add(find_field(fields, "conflict_winner")->line, "config.needs_recursion_protection",
               "`conflict_winner` has no effect without `recursion_protection`.",
               "Set `recursion_protection: true`, or remove `conflict_winner`.");
  }
  return pipeline;
}

PipelineConfig load_pipeline(const std::filesystem::path& file, const LoadContext& context) {
  return load_pipeline_file(file, context).config;
}

PipelineFile load_pipeline_file(const std::filesystem::path& file, const LoadContext& context) {
  Report report(file.string());
  Element root = parse_document(read_file(file), report);
  FieldReader reader(context, std::filesystem::absolute(file).parent_path(), report);
  PipelineConfig pipeline = read_pipeline(root, file.stem().string(), Entities::required, reader);
  report.throw_if_any();
  return {std::move(root), std::move(pipeline)};
}

PipelineConfig load_pipeline(const Element& root, const LoadContext& context,
                             const std::filesystem::path& folder) {
  Report report(root.line == 0 ? "" : "The pipeline file");
  FieldReader reader(context, folder, report);
  PipelineConfig pipeline = read_pipeline(root, "", Entities::optional, reader);
  report.throw_if_any();
  return pipeline;
}

PipelineConfig load_pipeline(const PipelineFlags& flags, const LoadContext& context) {
  Report report("");
  FieldReader reader(context, {}, report);
  const auto require = [&](bool given, std::string_view what) {
    if (given) return;
    report.add(0, "config.missing_key", fmt::format("The command names no {}.", what),
               "Give a pipeline file, or --from URL --to URL TABLE...");
  };
  require(!flags.from.empty(), "source");
  require(!flags.to.empty(), "target");
  require(!flags.tables.empty(), "table");

  PipelineConfig pipeline = pipeline_from(Settings(pipeline_settings()));
  if (!flags.name.empty()) check_name(flags.name, "The pipeline's name", 0, report);
  if (!flags.from.empty()) pipeline.source = read_source(scalar_node(flags.from), reader);
  pipeline.targets = read_targets(list_node(flags.to), reader);
  name_after_connectors(pipeline.targets);
  pipeline.entities = read_entities(list_node(flags.tables), nullptr, pipeline.targets, reader);
  exclude_tables(flags.exclude, pipeline, report);
  report.throw_if_any();
  pipeline.name = flags.name.empty() ? name_from_urls(pipeline) : flags.name;
  return pipeline;
}

}  // namespace rowtide
