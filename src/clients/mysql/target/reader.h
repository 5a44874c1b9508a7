#pragma once

#include <memory>

#include "clients/mysql/cluster.h"
#include "sdk/target.h"

namespace rowtide::mysql {

std::unique_ptr<Reader> make_reader(Cluster& cluster, const TableMapping& mapping, Stop stop);

}  // namespace rowtide::mysql
