#include "connectors/mongodb/connector.h"

#include "connectors/mongodb/connection.h"
#include "connectors/mongodb/debezium/event_format.h"
#include "connectors/mongodb/query/query.h"
#include "connectors/mongodb/settings.h"
#include "connectors/mongodb/source/source.h"
#include "connectors/mongodb/target/target.h"

namespace rowtide::mongodb {

Connector connector() {
  prepare_driver();
  return {.name = "mongodb",
          .title = "MongoDB",
          .schemes = {"mongodb", "mongodb+srv"},
          .source_settings = source_settings(),
          .target_settings = target_settings(),
          .table_settings = table_settings(),
          .marks_writes = true,
          .make_source = make_source,
          .make_target = make_target,
          .queries = &query_language(),
          .event_format = &event_format(),
          .profile = {.usual_port = 27017,
                      .table_word = "collection",
                      .column_types = {"string", "int", "long", "double", "decimal", "bool", "date",
                                       "object", "binData"}}};
}

}  // namespace rowtide::mongodb
