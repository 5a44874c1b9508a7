#pragma once

#include <string>
#include <string_view>

#include "formats/debezium/rules.h"
#include "model/table_name.h"
#include "sdk/settings.h"

namespace rowtide::debezium {

// Names topics, in three steps. own_name() is made from the table's name. renamed() applies
// `naming.rename` to that, and also names the schemas. routed() then applies `routes`, and is where
// the records go.
class Topics {
 public:
  // Throws Error "config.bad_value".
  Topics(const Settings& settings, const std::string& pipeline);

  const std::string& prefix() const { return prefix_; }
  std::string own_name(const TableName& table) const;
  std::string renamed(const std::string& own_name) const { return rename_.rewritten(own_name); }
  std::string routed(const std::string& topic) const { return routes_.rewritten(topic); }
  // The value of `naming.key_field`.
  std::string key_field_value(const std::string& own_name) const {
    return key_rename_.rewritten(own_name);
  }

  const std::string& heartbeats() const { return heartbeats_; }
  // Empty if notifications go to no topic.
  const std::string& notifications() const { return notifications_; }

 private:
  std::string prefix_;
  std::string delimiter_;
  bool has_schema_;
  bool escapes_as_unicode_;
  Rules rename_;
  Rules key_rename_;
  Rules routes_;
  std::string heartbeats_;
  std::string notifications_;
};

bool is_topic_name(std::string_view name);

}  // namespace rowtide::debezium
