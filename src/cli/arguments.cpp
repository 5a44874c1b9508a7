#include "cli/arguments.h"

#include <absl/strings/str_split.h>
#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <algorithm>

namespace rowtide::cli {
namespace {

constexpr const char* overview = R"(Examples:
  rowtide run --from postgres://app@db1/shop --to mongodb://docs1/mirror public.orders
  rowtide check shop.yaml
  rowtide run shop.yaml
  rowtide status shop.yaml
  rowtide verify shop.yaml

Exit status: 0 done, 1 failed, 2 wrong usage or file, 3 done but for quarantined rows.)";

[[noreturn]] void throw_usage(std::string summary) {
  throw Error({.code = "config.usage",
               .summary = std::move(summary),
               .fix = "See `rowtide --help` and `rowtide COMMAND --help`."});
}

// The parser quotes what it did not expect, which may be a URL with a password.
std::string without_urls(std::string message, const std::vector<std::string>& words) {
  for (const std::string& word : words) {
    if (!word.contains("://")) continue;
    for (auto at = message.find(word); at != std::string::npos; at = message.find(word)) {
      message.replace(at, word.size(), "(a URL)");
    }
  }
  return message;
}

bool has_flag(const std::vector<std::string>& words, const std::string& flag) {
  return std::ranges::any_of(
      words, [&](const std::string& word) { return word == flag || word.starts_with(flag + '='); });
}

class Parser {
 public:
  Parser() {
    app_.set_version_flag("--version", "rowtide " ROWTIDE_VERSION);
    app_.require_subcommand(0, 1)->footer(overview);
    app_.add_option("--state", arguments_.state,
                    "The state folder (default: $XDG_STATE_HOME/rowtide)")
        ->envname("ROWTIDE_STATE")
        ->type_name("DIR");
    app_.add_flag("--json", arguments_.json, "Print the result as JSON");
    app_.add_flag("-v,--verbose", arguments_.verbose, "Log more");
    app_.add_option("--log-format", log_format_, "With `json`, each line of the log is an object")
        ->envname("ROWTIDE_LOG_FORMAT")
        ->transform(CLI::IsMember({"text", "json"}, CLI::ignore_case));
    add_pipeline_commands();
    add_repair_commands();
    add_hub_commands();
    CLI::App& convert =
        add_plain(Command::convert, "convert", "Print a Debezium connector file as a pipeline file",
                  "convert orders.json --kafka kafka1:9092 > orders.yaml");
    convert.add_option("file", arguments_.file, "JSON or .properties")
        ->required()
        ->type_name("FILE");
    add_connector_options(convert);
    add_remote_commands();
    add_plain(Command::connectors, "connectors",
              "List every setting of a pipeline and of each connector", "connectors | less");
    add_plain(Command::completion, "completion", "Print the script that completes commands",
              "completion bash > ~/.local/share/bash-completion/completions/rowtide")
        .add_option("shell", arguments_.shell)
        ->required()
        ->transform(CLI::IsMember({"bash", "zsh", "fish"}, CLI::ignore_case));
  }

  const CLI::App& app() const { return app_; }

  std::variant<Arguments, Exit> parse(const std::vector<std::string>& words) {
    try {
      app_.parse(std::vector(words.rbegin(), words.rend()));
    } catch (const CLI::Success& shown) {
      app_.exit(shown);
      return Exit::done;
    } catch (const CLI::ParseError& error) {
      throw_usage(without_urls(error.what(), words));
    }
    if (app_.get_subcommands().empty()) throw_usage("Name a command, such as `run` or `check`.");
    if (arguments_.command < Command::connectors) sort_operands();
    arguments_.json_log = log_format_ == "json";
    if (!until_.empty()) arguments_.until = until_ == "copied" ? Until::copied : Until::caught_up;
    if (timeout_ > 0) arguments_.timeout = std::chrono::duration<double>(timeout_);
    if (arguments_.command == Command::remote) require_one_pipeline();
    arguments_.names_state = has_flag(words, "--state");
    arguments_.names_hub = has_flag(words, "--hub");
    arguments_.remote.kafka = arguments_.kafka;
    arguments_.remote.offsets = arguments_.offsets;
    return arguments_;
  }

 private:
  void add_pipeline_commands() {
    CLI::App& run = add(app_, Command::run, "run", "Check, copy, and then follow changes",
                        "run shop.yaml\n  rowtide run shop.yaml --until caught-up --timeout 600\n"
                        "  rowtide run --from postgres://app@db1/shop --to mongodb://docs1/mirror "
                        "public.orders 'sales.*'\n\n"
                        "SIGHUP makes it reload its file.");
    add_until(run, "Exit when every target has caught up, or after copying one snapshot");
    run.add_option("--metrics", arguments_.metrics, "Serve /metrics and /healthz, with no sign-in")
        ->type_name("[HOST:]PORT");
    add_until(add(app_, Command::check, "check", "Make every preflight check", "check shop.yaml"),
              "With `copied`, check only what a copy needs");
    add_until(add(app_, Command::plan, "plan", "Show the mapping, and the DDL and grants it needs",
                  "plan shop.yaml --json"),
              "With `copied`, plan only a copy");
    add(app_, Command::drop, "drop", "Remove the slot, publication and state; never target data",
        "drop shop.yaml\n  rowtide drop shop        (a name that `rowtide list` shows)");
    add_timeout(add_plain(Command::list, "list",
                          "Show the state folder's pipelines, and what each holds on its source",
                          "list\n  rowtide list --state /var/lib/rowtide --json"));
  }

  void add_repair_commands() {
    add(app_, Command::verify, "verify", "Compare every target with the source",
        "verify shop.yaml\n  rowtide verify shop.yaml public.orders --repair")
        .add_flag("--repair", arguments_.repair, "Rewrite the rows that differ");
    add(app_, Command::resync, "resync", "Copy again, and delete the rows that the source lacks",
        "resync shop.yaml public.orders");
    add(app_, Command::approve, "approve", "Let entities take the step that they are waiting on",
        "approve shop.yaml\n  rowtide approve shop.yaml public.orders --keep")
        .add_flag("--keep", arguments_.keep, "Keep the rows or values in question for good");

    CLI::App& quarantine = *app_.add_subcommand("quarantine", "The rows that a target refused");
    quarantine.require_subcommand(1)->fallthrough()->footer(
        "Examples:\n  rowtide quarantine list shop.yaml\n  rowtide quarantine retry shop.yaml");
    const auto add_action = [&](QuarantineAction action, const std::string& name,
                                const char* help) {
      add(quarantine, Command::quarantine, name, help, "quarantine " + name + " shop.yaml")
          .parse_complete_callback([this, action] { arguments_.action = action; });
    };
    add_action(QuarantineAction::list, "list", "Show each row's key and reason");
    add_action(QuarantineAction::retry, "retry", "Write the rows as the source has them now");
    add_action(QuarantineAction::discard, "discard", "Forget the rows");
  }

  CLI::Option* add_store(CLI::App& command) {
    return command.add_option("--store", arguments_.serve.cluster.store, "A cluster's PostgreSQL")
        ->envname("ROWTIDE_STORE")
        ->type_name("URL");
  }

  CLI::Option* add_journal(CLI::App& command) {
    return command.add_option("--journal", arguments_.serve.cluster.journal, "A cluster's Kafka")
        ->envname("ROWTIDE_JOURNAL")
        ->type_name("URL");
  }

  void add_hub_commands() {
    ServeOptions& options = arguments_.serve;
    CLI::App& serve = add_plain(Command::serve, "serve", "Run the hub: many pipelines, and an API",
                                "serve\n  rowtide serve --listen 0.0.0.0:1717 --tls-cert hub.pem");
    serve.add_option("--listen", options.server.listen, "The default is " + options.server.listen)
        ->envname("ROWTIDE_LISTEN")
        ->type_name("[HOST:]PORT");
    CLI::Option* certificate =
        serve.add_option("--tls-cert", options.server.certificate, "Serve HTTPS with this chain")
            ->envname("ROWTIDE_TLS_CERT")
            ->type_name("FILE");
    serve.add_option("--tls-key", options.server.key, "Its key, if that is in another file")
        ->envname("ROWTIDE_TLS_KEY")
        ->type_name("FILE")
        ->needs(certificate);
    serve
        .add_option("--key-file", options.key_file,
                    "The key of stored secrets (default: STATE/hub.key)")
        ->envname("ROWTIDE_KEY_FILE")
        ->type_name("FILE");
    serve.add_flag("--public-metrics", options.public_metrics, "Serve /metrics with no sign-in")
        ->envname("ROWTIDE_PUBLIC_METRICS");
    serve.add_option("--kafka", options.kafka, "The brokers, for Kafka Connect's routes")
        ->envname("ROWTIDE_KAFKA")
        ->type_name("HOST:PORT|URL");
    CLI::Option* store = add_store(serve);
    store->needs(add_journal(serve)->needs(store));

    add_store(add_plain(Command::setup_link, "setup-link",
                        "Print a one-time link that makes a hub's admin",
                        "setup-link --state /var/lib/rowtide"));
    CLI::App& migrate =
        add_plain(Command::migrate, "migrate", "Move a stopped hub's state into a new cluster",
                  "migrate --store postgres://rowtide@db/hubs --journal kafka://broker1");
    add_store(migrate)->required();
    add_journal(migrate)->required();
    migrate
        .add_option("--key-file", options.key_file,
                    "The hub's key, which encrypts the journals (default: STATE/hub.key)")
        ->envname("ROWTIDE_KEY_FILE")
        ->type_name("FILE");
    add_plain(Command::backup, "backup", "Copy the state into a new folder",
              "backup /backups/monday")
        .add_option("folder", arguments_.backup)
        ->required();
    add_plain(Command::restore, "restore", "Make a new state folder from a backup",
              "restore /backups/monday --state /var/lib/rowtide")
        .add_option("folder", arguments_.backup)
        ->required();
  }

  void add_remote_commands() {
    using enum RemoteOptions::Action;
    RemoteOptions& options = arguments_.remote;
    const auto add_pipeline = [&](CLI::App& app) {
      return app.add_option("pipeline", options.pipeline, "Its name, or its file");
    };
    const auto add_entities = [&](CLI::App& app) {
      add_pipeline(app)->required();
      app.add_option("tables", options.tables, "The default is all of them");
      app.add_option("--target", options.target, "Only the entities that go there");
    };
    const auto add_choice = [](CLI::App& app, const char* flag, std::string& value,
                               const std::vector<std::string>& choices, const char* help) {
      return app.add_option(flag, value, help)->transform(CLI::IsMember(choices, CLI::ignore_case));
    };
    constexpr auto confirm_help = "Go on though target tables will be emptied";

    CLI::App& applying =
        add_remote(apply, "apply", "Save a pipeline on a hub, and start what is new",
                   "apply shop.yaml --hub https://hub1:1717");
    applying.add_option("file", options.pipeline, "A pipeline file, or a connector file")
        ->required();
    add_connector_options(applying);
    applying.add_flag("--no-start", options.no_start, "Leave new entities on hold");
    applying.add_flag("--confirm-empty", options.confirm_empty, confirm_help);
    add_pipeline(add_remote(export_file, "export", "Print a hub's pipeline, without its secrets",
                            "export shop > shop.yaml"))
        ->required();
    CLI::App& deleting =
        add_remote(remove, "delete", "Delete a hub's pipeline, with its slot; never target data",
                   "delete shop");
    add_pipeline(deleting)->required();
    deleting.add_flag("--force", options.force,
                      "Go on if the source is out of reach, and name what is left there");
    for (CLI::App* watching :
         {&add_remote(status, "status", "Show a pipeline with its entities, or a hub's pipelines",
                      "status shop.yaml\n  rowtide status shop --json\n"
                      "  rowtide status --hub https://hub1:1717"),
          &add_remote(wait, "wait", "Exit once a running pipeline has all that was committed",
                      "wait shop.yaml --timeout 600\n  rowtide wait shop public.orders")}) {
      add_pipeline(*watching);
      watching->add_option("tables", options.tables, "For `wait`: only these");
      add_pipeline_flags(*watching);
    }

    CLI::App& starting = add_remote(start, "start", "Start entities on a hub",
                                    "start shop\n  rowtide start shop public.orders --from now");
    add_entities(starting);
    CLI::Option* from =
        add_choice(starting, "--from", options.from, {"where-stopped", "full-copy", "now"},
                   "The default is the first");
    add_choice(starting, "--existing", options.existing, {"merge", "empty"},
               "Make a full copy, and keep the target's rows or not");
    add_choice(starting, "--speed", options.speed, {"standard", "faster"}, "Of the copy");
    starting.add_flag("--confirm-empty", options.confirm_empty, confirm_help);
    starting.add_flag("--copy-only", options.copy_only, "Copy one snapshot, and wait for it")
        ->excludes(from);
    add_entities(add_remote(pause, "pause", "Pause entities on a hub", "pause shop public.orders"));
  }

  // A command that works on a running hub.
  CLI::App& add_remote(RemoteOptions::Action action, const std::string& name, const char* help,
                       const std::string& examples) {
    RemoteOptions& options = arguments_.remote;
    CLI::App& app = add_plain(Command::remote, name, help, examples);
    app.parse_complete_callback([&options, action] { options.action = action; });
    app.add_option("--hub", options.hub, "The default is " + options.hub + ". Needs ROWTIDE_TOKEN")
        ->envname("ROWTIDE_HUB")
        ->type_name("URL");
    app.add_option("--hub-ca", options.hub_ca, "The authorities to trust for it")
        ->envname("ROWTIDE_HUB_CA")
        ->type_name("FILE");
    add_timeout(app);
    return app;
  }

  void add_timeout(CLI::App& app) {
    app.add_option("--timeout", timeout_, "Give up after this long")
        ->type_name("SECONDS")
        ->check(CLI::Range(0.001, 1e9).description(""));
  }

  CLI::App& add_plain(Command command, const std::string& name, const char* help,
                      const std::string& examples, CLI::App* parent = nullptr) {
    CLI::App& app = *(parent != nullptr ? *parent : app_).add_subcommand(name, help);
    app.fallthrough()->final_callback([this, command] { arguments_.command = command; });
    app.footer("Also: --state DIR, --json, --verbose, --log-format.\n\nExamples:\n  rowtide " +
               examples);
    return app;
  }

  // A command that is given a pipeline.
  CLI::App& add(CLI::App& parent, Command command, const std::string& name, const char* help,
                const std::string& examples) {
    CLI::App& app = add_plain(command, name, help, examples, &parent);
    app.add_option("operands", operands_,
                   "A pipeline or connector file; or tables, with --from and --to")
        ->type_name("FILE|TABLE");
    add_pipeline_flags(app);
    add_timeout(app);
    return app;
  }

  void add_pipeline_flags(CLI::App& app) {
    app.add_option("--from", arguments_.flags.from, "The source")->type_name("URL");
    app.add_option("--to", arguments_.flags.to, "A target; may be repeated")
        ->type_name("URL")
        ->allow_extra_args(false);
    app.add_option("--exclude", arguments_.flags.exclude,
                   "A table, or schema.*, that the wildcards leave out; may be repeated")
        ->type_name("TABLE")
        ->allow_extra_args(false);
    app.add_option("--name", arguments_.flags.name, "The pipeline's name, with --from and --to");
    add_connector_options(app);
  }

  void add_connector_options(CLI::App& app) {
    app.add_option("--kafka", arguments_.kafka, "With a connector file: the brokers")
        ->type_name("HOST:PORT");
    app.add_option("--offsets", arguments_.offsets, "With a connector file: where Debezium stopped")
        ->type_name("FILE");
  }

  void add_until(CLI::App& app, const char* help) {
    app.add_option("--until", until_, help)
        ->transform(CLI::IsMember({"caught-up", "copied"}, CLI::ignore_case));
  }

  // `status` and `wait` also take the flags that `run` was given, which then yield the name.
  void require_one_pipeline() {
    PipelineFlags& flags = arguments_.flags;
    RemoteOptions& options = arguments_.remote;
    const bool is_status = options.action == RemoteOptions::Action::status;
    if (!flags.from.empty() || !flags.to.empty()) {
      if (flags.from.empty() || flags.to.empty()) throw_usage("--from and --to go together.");
      flags = {.name = flags.name, .from = flags.from, .to = flags.to, .tables = {"any"}};
      options.tables.clear();
    } else if (options.pipeline.contains("://")) {
      throw_usage("A URL stands where the pipeline's name or file belongs.");
    } else if (options.pipeline.empty() && !flags.name.empty()) {
      options.pipeline = flags.name;
    } else if (options.pipeline.empty() && !is_status) {
      throw_usage("Give a pipeline's name or file.");
    } else if (is_status && !options.tables.empty()) {
      throw_usage("This command takes one pipeline, and nothing after it.");
    }
  }

  void sort_operands() {
    PipelineFlags& flags = arguments_.flags;
    if (std::ranges::any_of(operands_, [](const auto& word) { return word.contains("://"); })) {
      throw_usage("A URL goes after --from or --to.");
    }
    if (!flags.from.empty() || !flags.to.empty()) {
      if (flags.from.empty() || flags.to.empty()) throw_usage("--from and --to go together.");
      if (!arguments_.kafka.empty() || !arguments_.offsets.empty()) {
        throw_usage("--kafka and --offsets go with a connector file.");
      }
      flags.tables = operands_;
      // Dropping needs only the pipeline's name, so any table will do.
      if (flags.tables.empty() && arguments_.command == Command::drop) flags.tables = {"any"};
      return;
    }
    if (operands_.empty()) throw_usage("Give a pipeline file, or --from, --to and tables.");
    if (!flags.name.empty()) throw_usage("--name goes with --from and --to. A file has `name:`.");
    if (!flags.exclude.empty())
      throw_usage("--exclude goes with --from and --to. A file's wildcard has `exclude:`.");
    arguments_.file = operands_.front();
    arguments_.tables.assign(operands_.begin() + 1, operands_.end());
    const Command command = arguments_.command;
    if (!arguments_.tables.empty() && command != Command::verify && command != Command::resync &&
        command != Command::approve && command != Command::quarantine) {
      throw_usage("This command takes one pipeline file, and nothing after it.");
    }
  }

  CLI::App app_{"Rowtide copies tables to other databases and keeps them in step.", "rowtide"};
  Arguments arguments_;
  std::vector<std::string> operands_;
  std::string until_;
  std::string log_format_;
  double timeout_ = 0;
};

// CLI11 keeps an option's choices only in its type's name, as "TEXT:{one,two}".
std::vector<std::string> choices_of(const CLI::Option& option) {
  const std::vector<std::string> parts =
      absl::StrSplit(option.get_type_name(), absl::ByAnyChar("{,}"));
  return parts.size() < 3 ? std::vector<std::string>()
                          : std::vector(parts.begin() + 1, parts.end() - 1);
}

std::vector<std::string> words_after(const CLI::App& command, const std::string& previous,
                                     bool flags) {
  std::vector<std::string> words;
  for (const CLI::App* app = &command; app != nullptr; app = app->get_parent()) {
    for (const CLI::Option* option : app->get_options()) {
      for (const std::string& name : option->get_lnames()) {
        if (previous == "--" + name && option->get_expected() > 0) return choices_of(*option);
        if (flags) words.push_back("--" + name);
      }
      if (option->get_positional())
        std::ranges::copy(choices_of(*option), std::back_inserter(words));
    }
  }
  for (const CLI::App* next : command.get_subcommands({})) words.push_back(next->get_name());
  return words;
}

}  // namespace

std::variant<Arguments, Exit> parse_arguments(const std::vector<std::string>& words) {
  return Parser().parse(words);
}

std::vector<std::string> completions(const std::vector<std::string>& words) {
  const std::string typed = words.empty() ? "" : words.back();
  const Parser parser;
  const CLI::App* command = &parser.app();
  std::string previous;
  for (std::size_t i = 0; i + 1 < words.size(); ++i) {
    previous = words[i];
    for (const CLI::App* next : command->get_subcommands({})) {
      if (next->get_name() == previous) command = next;
    }
  }
  std::vector<std::string> found = words_after(*command, previous, typed.starts_with('-'));
  std::erase_if(found, [&](const std::string& word) { return !word.starts_with(typed); });
  std::ranges::sort(found);
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

}  // namespace rowtide::cli
