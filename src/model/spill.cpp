#include "model/spill.h"

#include <fmt/core.h>
#include <unistd.h>
#include <xxhash.h>

#include <cerrno>
#include <system_error>

#include "base/problem.h"
#include "base/random_id.h"
#include "model/packing.h"

namespace rowtide {
namespace {

constexpr std::size_t block_bytes = std::size_t{64} * 1024;
// Four splits are enough for any table. What is still large after them is one repeated key.
constexpr std::uint64_t deepest_split = 4;

[[noreturn]] void throw_spill_failure(const std::filesystem::path& folder) {
  throw Error({.code = "state.scratch_failed",
               .summary = fmt::format("Cannot use a scratch file in {}.", folder.string()),
               .cause = std::generic_category().message(errno),
               .fix = "Free some space there: a comparison needs about 100 bytes for each row.",
               .retry = Retry::with_backoff});
}

void unpack_records(std::string_view bytes, const auto& visit) {
  for (Unpacker in(bytes); !in.done();) visit(Spill::Record{in.string(), in.string()});
}

}  // namespace

void Spill::add(Record record) {
  Partition& partition = partitions_[partition_of(record.key)];
  const std::size_t size_before = partition.buffer.size();
  pack_string(partition.buffer, record.key);
  pack_string(partition.buffer, record.value);
  partition.bytes += partition.buffer.size() - size_before;
  if (partition.buffer.size() >= block_bytes) write_out(partition);
}

std::size_t Spill::partition_of(std::string_view key) const {
  return XXH3_64bits_withSeed(key.data(), key.size(), seed_) % partitions;
}

void Spill::read(std::size_t partition, const std::function<void(Record)>& visit) const {
  std::string bytes;
  for (const Block& block : partitions_[partition].written) {
    bytes.clear();
    read_in(block, bytes);
    unpack_records(bytes, visit);
  }
  unpack_records(partitions_[partition].buffer, visit);
}

void Spill::read_groups(std::size_t most_bytes,
                        const std::function<void(const std::vector<Record>&)>& visit) const {
  std::string bytes;
  std::vector<Record> records;
  for (std::size_t index = 0; index < partitions; ++index) {
    const Partition& partition = partitions_[index];
    if (partition.bytes > most_bytes && seed_ < deepest_split) {
      Spill finer(folder_, seed_ + 1);
      read(index, [&](Record record) { finer.add(record); });
      finer.read_groups(most_bytes, visit);
    } else if (partition.bytes > 0) {
      bytes.clear();
      records.clear();
      for (const Block& block : partition.written) read_in(block, bytes);
      bytes += partition.buffer;
      unpack_records(bytes, [&](Record record) { records.push_back(record); });
      visit(records);
    }
  }
}

void Spill::write_out(Partition& partition) {
  if (!file_) {
    const std::filesystem::path name = folder_ / ("scratch-" + random_id());
    file_.reset(std::fopen(name.c_str(), "w+xe"));
    if (!file_) throw_spill_failure(folder_);
    std::filesystem::remove(name);
  }
  const std::size_t size = partition.buffer.size();
  if (std::fwrite(partition.buffer.data(), 1, size, file_.get()) != size ||
      std::fflush(file_.get()) != 0) {
    throw_spill_failure(folder_);
  }
  partition.written.push_back({file_size_, size});
  file_size_ += size;
  partition.buffer.clear();
}

void Spill::read_in(const Block& block, std::string& onto) const {
  const std::size_t start = onto.size();
  onto.resize(start + block.size);
  if (pread(fileno(file_.get()), &onto[start], block.size, static_cast<off_t>(block.offset)) !=
      static_cast<ssize_t>(block.size)) {
    throw_spill_failure(folder_);
  }
}

}  // namespace rowtide
