#pragma once

#include "formats/debezium/codec.h"

// `scale` is the digits of a second that the column keeps.

namespace rowtide::debezium {

Codec date_codec(const Modes& modes);
// Also takes a time that is negative or longer than a day.
Codec time_codec(int scale, const Modes& modes);
Codec timestamp_codec(int scale, const Modes& modes);
Codec zoned_timestamp_codec(int scale);
// 13:51:30.5+02
Codec zoned_time_codec();
Codec interval_codec(const Modes& modes);

}  // namespace rowtide::debezium
