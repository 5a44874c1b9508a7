#include "config/specs.h"

#include <cstdint>
#include <utility>
#include <vector>

namespace rowtide {
namespace {

using enum SettingSpec::Type;

constexpr std::int64_t kilobyte = 1024;
constexpr std::int64_t megabyte = 1024 * kilobyte;
constexpr std::int64_t day_in_ms = 86'400'000;

// List the choices in the order of their enum (see chosen()). The first is the default.
SettingSpec one_of(std::string_view name, std::vector<std::string_view> choices,
                   std::string_view help) {
  const std::string_view usual = choices.front();
  return {name, choice, help, usual, std::move(choices)};
}

SettingSpec workers(std::string_view name, std::string_view help) {
  return {name, integer, help, "2", {}, 1, 10};
}

SettingSpec batch_rows(std::string_view name, std::string_view usual) {
  return {name, integer, "The most rows in one batch.", usual, {}, 1, 10'000'000};
}

SettingSpec batch_bytes(std::string_view name, std::string_view usual) {
  return {name,           size, "The most bytes in one batch. One row may exceed it.",
          usual,          {},   kilobyte,
          1024 * megabyte};
}

}  // namespace

std::span<const SettingSpec> pipeline_settings() {
  static const std::vector<SettingSpec> specs{
      {.name = "name",
       .help = "Names the pipeline's state and what it creates on the source: at most 48 letters, "
               "digits, `_` and `-`. The default is the file's name without its extension."},
      {.name = "memory",
       .type = size,
       .help = "The memory budget of the whole pipeline.",
       .default_value = "256MB",
       .min = 8 * megabyte},
      {.name = "journal.max_size",
       .type = size,
       .help = "The most disk space for changes that some entity has yet to apply.",
       .default_value = "10GB",
       .min = 64 * kilobyte},
      one_of("journal.on_full", {"resync_tables", "resync", "wait"},
             "`resync` cuts loose the entity that is furthest behind and copies it again later. "
             "`wait` stops capture, so the source keeps its log. `resync_tables` does the first "
             "for a table, and the second for a target that takes events."),
      {.name = "journal.gather",
       .type = duration,
       .help = "The longest that a live change waits for others, to enter the journal with them.",
       .default_value = "20ms",
       .max = 1000},
      {.name = "follow",
       .type = boolean,
       .help = "With `false`, the first `run` copies one snapshot and later ones do nothing.",
       .default_value = "true"},
      {.name = "recursion_protection",
       .type = boolean,
       .help =
           "Marks the pipeline's writes, and leaves out the changes that are so marked, so that "
           "two pipelines can sync a table in both directions.",
       .default_value = "false"},
      one_of("conflict_winner", {"auto", "source", "target"},
             "Under `recursion_protection`: whose change is kept when both sides change one row. "
             "Give the opposite pipeline the opposite. With `auto` the later commit wins "
             "where the servers tell which that is, and else both pick the same side."),
      {.name = "retry.limit",
       .type = integer,
       .help = "How many times in a row to try the source again before the pipeline stops. Unset, "
               "there is no limit."},
      {.name = "retry.wait",
       .type = duration,
       .help = "The wait before each of those tries. Unset, it grows to 10 s.",
       .min = 1,
       .max = day_in_ms},
      {"labels", text_list, "Labels for the pipeline's metrics, as name=value."},
  };
  return specs;
}

std::span<const SettingSpec> endpoint_settings() {
  static const std::vector<SettingSpec> specs{
      {.name = "user", .help = "Replaces the URL's user.", .section = Section::base},
      {.name = "password",
       .help = "Replaces the URL's password, and needs no percent-encoding.",
       .secret = true,
       .section = Section::base},
      {.name = "database",
       .help = "Replaces the URL's database.",
       .aliases = {"dbname"},
       .section = Section::base},
  };
  return specs;
}

std::span<const SettingSpec> common_target_settings() {
  static const std::vector<SettingSpec> specs{
      {.name = "allow_emptying",
       .type = boolean,
       .help = "`false` forbids `existing: empty`, and a TRUNCATE on the source then stops the "
               "entity.",
       .default_value = "true",
       .label = "Allow emptying tables"},
      {.name = "atomicity",
       .type = choice,
       .help = "What readers see: whole source transactions across tables, the same with all "
               "tables waiting for one in trouble, or whole transactions within each table. Unset, "
               "it is `transaction` wherever the source and the target allow it.",
       .choices = {"transaction", "strict", "table"}},
  };
  return specs;
}

std::span<const SettingSpec> entity_settings() {
  static const std::vector<SettingSpec> specs{
      {.name = "table", .help = "The source table, named as in SQL, or `schema.*` or `*.*`."},
      {"include.schemas", text_list, "For a wildcard: patterns of the only schemas that it takes."},
      {"include.tables", text_list, "Patterns of schema.table: the only tables that it takes."},
      {"exclude.schemas", text_list, "Patterns of the schemas that it leaves out."},
      {"exclude.tables", text_list, "Patterns of the tables that it leaves out."},
      {.name = "target",
       .type = text_list,
       .help = "The target or targets that it goes to. The default is all of them."},
      {.name = "to", .help = "The target table: `name`, `schema.name` or `schema.*`."},
      {.name = "key",
       .type = text_list,
       .help = "The source columns that identify a row, in place of the table's own key."},
      {.name = "where", .help = "Only rows that meet this condition are on the target."},
      one_of("start", {"full-copy", "now"},
             "Whether the first start copies the rows that the source already has."),
      one_of("existing", {"merge", "empty"},
             "Whether the first copy keeps the rows that the target already has."),
      one_of("on_duplicate_key", {"upsert", "skip", "fail"},
             "What a copied or inserted row does to a target row with the same key."),
      one_of("on_bad_row", {"stop", "quarantine"},
             "Whether a refused row stops the entity, or is parked while the others flow."),
      {.name = "inherit_rules",
       .type = boolean,
       .help = "Whether the table keeps the masks, skips and filters that its data had under "
               "another name, or as a part of another table.",
       .default_value = "true"},
      one_of("on_schema_change", {"follow", "hold", "ignore"},
             "What the entity does when its source table changes."),
      one_of("on_dropped_column", {"keep", "drop"},
             "Whether a column that the source drops is dropped on the target too."),
      one_of("on_dropped_partition", {"delete", "keep"},
             "What becomes of the rows of a partition that is dropped, detached or truncated."),
      one_of("copy.method", {"auto", "standard", "bulk"}, "How copied rows are written."),
      workers("copy.readers", "How many chunks are read at once."),
      workers("copy.writers", "How many batches are written at once."),
      batch_rows("copy.batch_rows", "50000"),
      batch_bytes("copy.batch_bytes", "4MB"),
      {.name = "copy.delay",
       .type = duration,
       .help = "How long after the pipeline's start a first copy begins.",
       .default_value = "0",
       .max = day_in_ms},
      one_of("changes.method", {"auto", "standard", "bulk"}, "How changes are written."),
      batch_rows("changes.batch_rows", "100000"),
      batch_bytes("changes.batch_bytes", "16MB"),
  };
  return specs;
}

std::span<const SettingSpec> column_settings() {
  static const std::vector<SettingSpec> specs{
      {.name = "skip", .type = boolean, .help = "Leaves the column out.", .default_value = "false"},
      {.name = "name", .help = "Its name on the target."},
      {.name = "type", .help = "Its type on the target, in the target's own words."},
      one_of("if_unfit", {"refuse", "null", "clamp", "cut"},
             "What to do with a value that the target column cannot hold."),
      {.name = "constant", .help = "Adds a column that has this value in every row."},
      {.name = "mask.fixed", .help = "Replaces each value with this text."},
      {.name = "mask.hash",
       .type = choice,
       .help = "Replaces each value with the hash of `salt` and the value, in hexadecimal.",
       .choices = {"sha-256"}},
      {.name = "mask.salt", .help = "The secret that `hash` needs.", .secret = true},
      {.name = "mask.truncate",
       .type = integer,
       .help = "Keeps only this many characters of each value.",
       .min = 1,
       .max = 1'000'000},
  };
  return specs;
}

std::span<const SettingSpec> schedule_settings() {
  static const std::vector<SettingSpec> specs{
      {.name = "run",
       .type = choice,
       .help = "The job: to compare with the source, or to copy entities that are on hold.",
       .choices = {"verify", "copy"}},
      {.name = "cron", .help = "When: minute, hour, day of the month, month and day of the week."},
      {.name = "time_zone",
       .help = "Whose clocks `cron` goes by, as Europe/Berlin.",
       .default_value = "UTC"},
      {.name = "tables",
       .type = text_list,
       .help = "Only these source tables, or those of `schema.*`."},
      {.name = "target", .help = "Only the entities of this target."},
      one_of("existing", {"merge", "empty"}, "What each copy does with the target's rows."),
      {.name = "paused",
       .type = boolean,
       .help = "With `true`, it runs only when asked to.",
       .default_value = "false"},
  };
  return specs;
}

}  // namespace rowtide
