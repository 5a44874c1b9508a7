rowtide_module(kafka
  USES debezium kafka_client
  LIBRARIES rdkafka spdlog::spdlog absl::strings)
