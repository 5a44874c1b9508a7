#pragma once

#include <optional>
#include <string>
#include <vector>

#include "clients/pg/connection.h"
#include "connectors/postgres/source/names.h"
#include "sdk/change_log.h"

namespace rowtide::postgres {

// Implements ReplicationSlot::survey().
std::vector<HoldOnSource> survey_slots(Connection& connection, const SourceNames& names, Stop stop);

// Tells a pipeline's own slot from other readers'. A slot is the pipeline's if the pipeline made it
// or took it over and nobody else has read it since, or if it has the pipeline's default name.
class SlotOwnership {
 public:
  // Borrows `connection` and `names`.
  SlotOwnership(Connection& connection, const SourceNames& names, const LogHold& hold, Stop stop);

  // The LogHold::name of the slot that the settings name.
  std::string hold_name() const;

  // Whether the slot that the settings name exists, and is the pipeline's.
  bool owns_named_slot() const { return own_ == names_.slot; }
  // The slot that the state records, if the settings name a different one.
  std::optional<std::string> earlier_slot() const {
    return has_run_ && recorded_ != names_.slot ? std::optional(recorded_) : std::nullopt;
  }
  // Returns owns_named_slot(). Throws Error "postgres.slot_exists" if the slot is another reader's.
  bool claim(Stop stop) const;

  // Drops the pipeline's slot, whatever the settings name. Returns its name, if there was one.
  std::optional<std::string> drop_own_slot(Stop stop) const;
  // Drops that slot and the publication that Rowtide manages, and names what it leaves.
  Released release(Stop stop) const;

 private:
  std::string likeliest_slot(const LogHold& hold, Stop stop) const;
  bool is_at_or_behind(const std::string& slot, const LogHold& hold, Stop stop) const;
  bool has_slot(const std::string& name, Stop stop) const;
  bool may_have_other_reader(const std::string& slot, Stop stop) const;
  void release_publications(Released& released, Stop stop) const;

  Connection& connection_;
  const SourceNames& names_;
  const std::string system_id_;
  const bool has_run_;
  std::string recorded_;        // The slot that the state records.
  std::string recorded_place_;  // The database and the server of that slot.
  std::optional<std::string> own_;
  bool owns_slot_elsewhere_ = false;  // The recorded slot is in another database of this server.
};

// See ReplicationSlot::leftovers().
std::vector<std::string> source_leftovers(const SourceNames& names, const LogHold& hold);

}  // namespace rowtide::postgres
