#include "engine/verify/write_log.h"

#include <absl/container/flat_hash_map.h>

#include <set>

#include "model/packing.h"

namespace rowtide {

void WriteLog::writing(const Rows& keys, Stop stop) {
  if (keys.empty()) return;
  is_empty_ = false;
  std::string moment;
  pack_number(moment, moment_);
  const Rows addresses = reader_->addresses(keys, stop);
  for (const Row address : addresses) spill_.add({address[0].value(), moment});
}

std::vector<bool> WriteLog::written(const Rows& addresses, Moment since) const {
  absl::flat_hash_map<std::string_view, bool> is_written;
  std::set<std::size_t> partitions;
  for (const Row address : addresses) {
    is_written[address[0].value()] = false;
    partitions.insert(spill_.partition_of(address[0].value()));
  }
  for (const std::size_t partition : partitions) {
    spill_.read(partition, [&](Spill::Record record) {
      const auto found = is_written.find(record.key);
      if (found != is_written.end() && Unpacker(record.value).number() >= since) {
        found->second = true;
      }
    });
  }
  std::vector<bool> answers;
  for (const Row address : addresses) answers.push_back(is_written[address[0].value()]);
  return answers;
}

void WriteLog::clear() {
  if (!std::exchange(is_empty_, true)) spill_ = Spill(scratch_);
  was_emptied_ = false;
}

void WriteLog::visit(const std::function<void(const Rows&)>& visitor) const {
  constexpr std::size_t group_bytes = std::size_t{1} << 20;
  spill_.read_groups(group_bytes, [&](const std::vector<Spill::Record>& records) {
    Rows addresses;
    for (const Spill::Record& record : records) addresses.push(Cell(record.key));
    visitor(addresses);
  });
}

}  // namespace rowtide
