#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "config/fields.h"

// The steps of load_pipeline(). The translation of Debezium's connector files uses some of them
// too.

namespace rowtide {

enum class Entities : std::uint8_t { required, optional };

// Throws Error if the file cannot be read, or is too large for a pipeline file.
std::string read_file(const std::filesystem::path& file);

// Whether `name` can name a pipeline, a target or a schedule.
bool is_valid_name(std::string_view name);
// Reports a name that is not valid. `what` starts the message, as "The target's name".
void check_name(const std::string& name, std::string_view what, int line, Report& report);

// Reads a whole document, and adds its problems to the reader's report. `usual_name` applies if the
// document has no `name`.
PipelineConfig read_pipeline(const Element& root, const std::string& usual_name, Entities entities,
                             FieldReader& reader);

// One entity for each entry of `list` and each of its targets. `defaults` may be null.
std::vector<EntityConfig> read_entities(const Element& list, const Element* defaults,
                                        std::span<const TargetConfig> targets, FieldReader& reader);

// The section `schedules`. Reports what is wrong to the reader.
std::vector<ScheduleConfig> read_schedules(const Element& section,
                                           const std::vector<TargetConfig>& targets,
                                           FieldReader& reader);

}  // namespace rowtide
