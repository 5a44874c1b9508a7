#pragma once

#include <string>

#include "formats/debezium/codec.h"

namespace rowtide::debezium {

// PostgreSQL's (1.5,2).
Codec point_codec();
// PostGIS's extended WKB, in hex. `name` is Geometry or Geography.
Codec postgis_codec(const std::string& name);
// A POINT, LINESTRING or POLYGON as WKT.
Codec wkt_codec();

}  // namespace rowtide::debezium
