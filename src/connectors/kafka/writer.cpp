#include "connectors/kafka/writer.h"

#include <utility>

#include "clients/bson/whole_documents.h"
#include "formats/debezium/document_encoder.h"
#include "formats/debezium/encoder.h"

namespace rowtide::kafka {
namespace {

template <typename Encoder>
class TopicWriter final : public EventWriter {
 public:
  TopicWriter(std::shared_ptr<Producer> producer, const debezium::Format& format, CopyRound& round,
              const TableMapping& mapping)
      : owner_(mapping.owner),
        round_(round),
        encoder_(format, mapping),
        flight_(std::move(producer)) {}

  Refill refill(std::size_t column) const override { return encoder_.refill(column); }

  void send(const Event& event, Stop stop) override {
    for (const debezium::Record& record : encode(event, round_.mark(owner_, event))) {
      record.is_for_all_partitions ? flight_.broadcast(record, stop) : flight_.send(record, stop);
    }
  }

  void rehearse(const Event& event) override { encode(event, "false"); }

  void flush(Stop stop) override { flight_.land(stop); }

 private:
  std::span<const debezium::Record> encode(const Event& event, std::string_view snapshot) {
    const auto records = encoder_.encode(event, snapshot);
    for (const debezium::Record& record : records) flight_.require_fit(record);
    return records;
  }

  const std::string owner_;
  CopyRound& round_;
  Encoder encoder_;
  Producer::Flight flight_;
};

}  // namespace

std::unique_ptr<EventWriter> make_writer(std::shared_ptr<Producer> producer,
                                         const debezium::Format& format, CopyRound& round,
                                         const TableMapping& mapping) {
  if (mongodb::travels_whole(mapping)) {
    return std::make_unique<TopicWriter<debezium::DocumentEncoder>>(std::move(producer), format,
                                                                    round, mapping);
  }
  return std::make_unique<TopicWriter<debezium::Encoder>>(std::move(producer), format, round,
                                                          mapping);
}

}  // namespace rowtide::kafka
