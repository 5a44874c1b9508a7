#include "state/store/record_text.h"

#include <nlohmann/json.hpp>

template <typename T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& out, const std::optional<T>& value) {
    out = value ? json(*value) : json();
  }
  static void from_json(const json& in, std::optional<T>& value) {
    value = in.is_null() ? std::nullopt : std::optional(in.get<T>());
  }
};

template <typename T>
struct nlohmann::adl_serializer<rowtide::Shared<T>> {
  static void to_json(json& out, const rowtide::Shared<T>& value) {
    out = value ? json(*value) : json();
  }
  static void from_json(const json& in, rowtide::Shared<T>& value) {
    value = in.is_null() ? rowtide::Shared<T>() : in.get<T>();
  }
};

template <typename T>
struct nlohmann::adl_serializer<rowtide::SharedList<T>> {
  static void to_json(json& out, const rowtide::SharedList<T>& list) { out = list.items(); }
  static void from_json(const json& in, rowtide::SharedList<T>& list) {
    list = in.get<std::vector<T>>();
  }
};

namespace rowtide {

// NOLINTBEGIN: the library's macros.
NLOHMANN_JSON_SERIALIZE_ENUM(Retry, {{Retry::after_fix, "after_fix"},
                                     {Retry::with_backoff, "with_backoff"},
                                     {Retry::without_row, "without_row"}})
NLOHMANN_JSON_SERIALIZE_ENUM(UserType::Form, {{UserType::Form::enumeration, "enumeration"},
                                              {UserType::Form::domain, "domain"},
                                              {UserType::Form::composite, "composite"},
                                              {UserType::Form::range, "range"},
                                              {UserType::Form::extension, "extension"}})
NLOHMANN_JSON_SERIALIZE_ENUM(EntityRecord::Phase, {{EntityRecord::Phase::starting, "starting"},
                                                   {EntityRecord::Phase::copying, "copying"},
                                                   {EntityRecord::Phase::sweeping, "sweeping"},
                                                   {EntityRecord::Phase::following, "following"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Sweep, {{Sweep::none, "none"},
                                     {Sweep::filtered, "filtered"},
                                     {Sweep::source_deleted, "source_deleted"},
                                     {Sweep::missed, "missed"},
                                     {Sweep::requested, "requested"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Approval::Step, {{Approval::Step::change_database, "change_database"},
                                              {Approval::Step::replace_table, "replace_table"},
                                              {Approval::Step::sweep, "sweep"},
                                              {Approval::Step::clear_columns, "clear_columns"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Approval::Answer, {{Approval::Answer::none, "none"},
                                                {Approval::Answer::go_ahead, "go_ahead"},
                                                {Approval::Answer::keep, "keep"}})
NLOHMANN_JSON_SERIALIZE_ENUM(OwnershipRecord::Rows,
                             {{OwnershipRecord::Rows::uncounted, "uncounted"},
                              {OwnershipRecord::Rows::own, "own"},
                              {OwnershipRecord::Rows::listed, "listed"},
                              {OwnershipRecord::Rows::unknown, "unknown"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Restriction::Kind,
                             {{Restriction::Kind::column, "column"},
                              {Restriction::Kind::target_column, "target_column"},
                              {Restriction::Kind::filter, "filter"},
                              {Restriction::Kind::exclusion, "exclusion"}})

inline void to_json(nlohmann::json& out, Kind kind) { out = to_string(kind); }
inline void from_json(const nlohmann::json& in, Kind& kind) {
  kind = kind_named(in.get<std::string>()).value_or(Kind::other);
}

// A field that the record lacks keeps its default. The library's own macro for that would make and
// copy a default for each field, which a start with many tables would notice.
#define ROWTIDE_READ(field) \
  if (name == std::string_view(#field)) value.get_to(record.field);
#define ROWTIDE_WRITE(field) out[#field] = record.field;
#define ROWTIDE_STORED(Record, ...)                                                   \
  inline void to_json(nlohmann::json& out, const Record& record) {                    \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(ROWTIDE_WRITE, __VA_ARGS__))             \
  }                                                                                   \
  inline void from_json(const nlohmann::json& in, Record& record) {                   \
    for (const auto& [name, value] : in.get_ref<const nlohmann::json::object_t&>()) { \
      NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(ROWTIDE_READ, __VA_ARGS__))            \
    }                                                                                 \
  }
ROWTIDE_STORED(Problem, code, summary, cause, fix, retry, column, conflict)
ROWTIDE_STORED(TableName, schema, name)
ROWTIDE_STORED(Restriction, kind, origin, target, rule, column_id, column, is_of_partition)
ROWTIDE_STORED(KnownTable, identity, name, columns, restrictions, holds_documents, is_gone)
ROWTIDE_STORED(UserType, name, form, parts)
ROWTIDE_STORED(Type, kind, array, length, precision, scale, padded, system, native, user_types)
ROWTIDE_STORED(Column, id, name, type, nullable, generated, backfilled, type_tag, default_value,
               computes_default, revision, label_revision)
ROWTIDE_STORED(ColumnBounds, column, values, least, end, includes_end)
ROWTIDE_STORED(Part, id, name, attachment, storage, rebuild, logged_by, bounds)
ROWTIDE_STORED(Revision, identity, lineage, storage, definition, keys, parts)
ROWTIDE_STORED(TableSchema, name, columns, key, unique_keys, revision)
ROWTIDE_STORED(SavedSchema::Written, source_id, name, proposed_name, proposed_type,
               proposed_nullable, in_key, being_renamed_to, rule_fingerprint)
ROWTIDE_STORED(SavedSchema::FormerName, name, source_id)
ROWTIDE_STORED(SavedSchema, source, columns, former_names, ignored, retired, being_altered,
               rules_fingerprint, filter_fingerprint, target_fingerprint, target_identity,
               shares_table, doubts_key, is_reloaded)
ROWTIDE_STORED(Mend, unread, is_split, vacated, kept, kept_parts)
ROWTIDE_STORED(Databases, source, target)
ROWTIDE_STORED(Approval, step, subject, problem, answer, databases)
ROWTIDE_STORED(OwnershipRecord::Column, name, source, mask)
ROWTIDE_STORED(OwnershipRecord, id, rows, databases, scope, key_form, columns)
// The checkpoint changes with every batch, so the store keeps it apart.
ROWTIDE_STORED(EntityRecord, id, target, table, order, phase, resync_reason, target_was_empty,
               chunk_count, history, unsettled_until, copy_overlaps_until, copy_saw, patches_from,
               shape, altering_to, is_first_copy, sweep, databases, approvals, clearing, sent_until,
               crossed, mend, is_apart, loaded_edits)
ROWTIDE_STORED(PipelineRecord, wildcards, source_database, log_hold)
#undef ROWTIDE_STORED
#undef ROWTIDE_WRITE
#undef ROWTIDE_READ
// NOLINTEND

template <typename Record>
std::string to_text(const Record& record) {
  return nlohmann::json(record).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

template <typename Record>
Record from_text(std::string_view text) {
  try {
    return nlohmann::json::parse(text).get<Record>();
  } catch (const nlohmann::json::exception& error) {
    throw Error({.code = "store.damaged",
                 .summary = "A record in the store cannot be read.",
                 .cause = error.what(),
                 .fix = "Restore the state folder from a backup, or run `rowtide drop` and start "
                        "the pipeline again."});
  }
}

template std::string to_text(const PipelineRecord&);
template std::string to_text(const EntityRecord&);
template std::string to_text(const OwnershipRecord&);
template std::string to_text(const Problem&);
template PipelineRecord from_text(std::string_view);
template EntityRecord from_text(std::string_view);
template OwnershipRecord from_text(std::string_view);
template Problem from_text(std::string_view);
template std::string to_text(const std::vector<KnownTable>&);
template std::vector<KnownTable> from_text(std::string_view);

}  // namespace rowtide
