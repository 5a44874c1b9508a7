#include <absl/strings/ascii.h>

#include <algorithm>
#include <map>

#include "api/routes/inputs.h"
#include "api/routes/views.h"

namespace rowtide::api {
namespace {

// The source or the target that a path names, newly connected, so that a list is never stale.
class Side {
 public:
  Side(const ManagedPipeline& pipeline, const Call& call)
      : loaded_(pipeline.stored.connections()), systems_(loaded_.config) {
    if (!call.path.contains("target")) return;
    const std::string& name = call.path.at("target");
    if (std::ranges::count(loaded_.config.targets, name, &TargetConfig::name) == 0) {
      throw hub::not_found("target", name);
    }
    target_ = &systems_.target(name);
  }

  Source& source() const { return systems_.source(); }
  Target* target() const { return target_; }  // Null for the source.

 private:
  supervisor::Loaded loaded_;
  Systems systems_;
  Target* target_ = nullptr;
};

std::vector<ListedTable> tables_for(ManagedPipeline& pipeline, const Call& call) {
  const Side side(pipeline, call);
  return side.target() != nullptr ? side.target()->catalog().browse(call.stop)
                                  : side.source().catalog().browse(call.stop);
}

Reply list_schemas(ManagedPipeline& pipeline, Call& call) {
  std::map<std::string, std::size_t> sizes;
  for (const ListedTable& table : tables_for(pipeline, call)) ++sizes[table.name.schema];
  Json schemas = Json::array();
  for (const auto& [name, tables] : sizes) schemas.push_back({{"name", name}, {"tables", tables}});
  return Reply::json({{"schemas", schemas}});
}

Reply list_tables(ManagedPipeline& pipeline, Call& call) {
  std::vector<ListedTable> tables = tables_for(pipeline, call);
  const std::string search = absl::AsciiStrToLower(call.query.value("search", ""));
  std::erase_if(tables, [&](const ListedTable& table) {
    return call.query.value("schema", table.name.schema) != table.name.schema ||
           !absl::AsciiStrToLower(table.name.schema + '.' + table.name.name).contains(search);
  });
  std::ranges::sort(tables, {}, &ListedTable::name);
  Json page = Json::array();
  for (auto [index, end] = page_of(call, tables.size()); index < end; ++index) {
    const ListedTable& table = tables[index];
    page.push_back({{"table", to_string(table.name)},
                    {"schema", table.name.schema},
                    {"name", table.name.name},
                    {"rows", count_view(table.rows)},
                    {"bytes", count_view(table.bytes)}});
    if (!call.path.contains("target")) page.back()["keyless"] = table.is_keyless;
  }
  return Reply::json({{"total", tables.size()}, {"tables", page}});
}

Json source_table_view(Source& source, TableName name, Stop stop) {
  if (name.schema.empty()) name.schema = source.traits().default_schema;
  std::vector<TableSchema> found = source.catalog().describe({&name, 1}, stop);
  if (found.empty()) throw hub::not_found("table", to_string(name));
  TableSchema& table = found.front();
  if (table.holds_documents) table.columns = source.documents()->infer_columns(table, {}, {}, stop);
  Json columns = Json::array();
  for (const Column& column : table.columns) {
    columns.push_back({{"name", column.name},
                       {"type", to_string(column.type)},
                       {"nullable", column.nullable},
                       {"computed", column.generated}});
  }
  return {{"table", to_string(name)},
          {"columns", columns},
          {"key", table.key},
          {"rows", count_view(table.estimated_rows)}};
}

Json target_table_view(Target& target, const TableName& typed, Stop stop) {
  const TableName name = target.catalog().place({}, typed);
  const std::optional<TargetTable> table = describe_one(target.catalog(), name, stop);
  if (!table) throw hub::not_found("table", to_string(name));
  Json columns = table->columns ? Json::array() : Json();
  for (const auto& column : table->columns.value_or(std::vector<TargetTable::Column>())) {
    columns.push_back({{"name", column.name},
                       {"type", column.type.name},
                       {"nullable", column.nullable},
                       {"computed", column.computed},
                       {"has_default", column.has_default}});
  }
  return {{"table", to_string(name)}, {"columns", columns}};
}

Reply get_table(ManagedPipeline& pipeline, Call& call) {
  const Side side(pipeline, call);
  const TableName name = table_named(call.path.at("table"));
  return Reply::json(side.target() != nullptr ? target_table_view(*side.target(), name, call.stop)
                                              : source_table_view(side.source(), name, call.stop));
}

void add_side(const Chapter& chapter, const std::string& side, const std::string& path) {
  using namespace schema;
  const Schema schemas = array(object({{"name", string()}, {"tables", integer()}}));
  chapter.add_for_pipeline({.id = "list_" + side + "_schemas",
                            .method = "GET",
                            .path = path + "/schemas",
                            .summary = "The " + side + "'s schemas that have tables",
                            .role = Role::viewer,
                            .reply = object({{"schemas", schemas}})},
                           list_schemas);
  const Schema listed = object({{"table", string(), "As an entity names it."},
                                {"schema", string()},
                                {"name", string()},
                                {"rows", count().or_null(), "An estimate, where it is cheap."},
                                {"bytes", count().or_null(), "Likewise."},
                                optional("keyless", boolean(), "On the source: it has no key.")});
  chapter.add_for_pipeline(
      {.id = "list_" + side + "_tables",
       .method = "GET",
       .path = path + "/tables",
       .summary = "A page of the " + side + "'s tables, by name",
       .role = Role::viewer,
       .query = with_paging({optional("schema", string(), "Its exact name."),
                             optional("search", string(), "Part of the name, in any case.")}),
       .reply = object({{"total", integer()}, {"tables", array(listed.named("ListedTable"))}})},
      list_tables);
  const Schema column = object({{"name", string()},
                                {"type", string()},
                                {"nullable", boolean()},
                                {"computed", boolean()},
                                optional("has_default", boolean(), "On a target.")});
  chapter.add_for_pipeline(
      {.id = "get_" + side + "_table",
       .method = "GET",
       .path = path + "/tables/{table}",
       .summary = "The columns of a table on the " + side,
       .role = Role::viewer,
       .reply = object({{"table", string()},
                        {"columns", array(column).or_null(), "Null where a table takes any."},
                        optional("key", array(string()), "On the source."),
                        optional("rows", count(), "On the source. An estimate.")})
                    .named("Table")},
      get_table);
}

}  // namespace

void add_browsing_routes(const Chapter& chapter) {
  add_side(chapter, "source", "/source");
  add_side(chapter, "target", "/targets/{target}");
}

}  // namespace rowtide::api
