#include "connectors/kafka/race_suppressions.cpp"  // NOLINT(bugprone-suspicious-include)
