#pragma once

#include <memory>

#include "connectors/kafka/copy_round.h"
#include "connectors/kafka/producer.h"
#include "formats/debezium/format.h"
#include "sdk/events.h"

namespace rowtide::kafka {

// Borrows the format and the round.
std::unique_ptr<EventWriter> make_writer(std::shared_ptr<Producer> producer,
                                         const debezium::Format& format, CopyRound& round,
                                         const TableMapping& mapping);

}  // namespace rowtide::kafka
