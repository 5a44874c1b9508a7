#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <utility>
#include <vector>

#include "engine/lane/open_table.h"
#include "model/spill.h"

namespace rowtide {

// Remembers every address that a lane writes, in bounded memory. Used on the lane's thread.
//
// A row that the lane did not write between two moments when it was caught up did not change on
// the source either, so a difference seen in between is real.
class WriteLog final : public WriteWatcher {
 public:
  using Moment = std::uint64_t;

  WriteLog(std::unique_ptr<Reader> reader, std::filesystem::path scratch)
      : reader_(std::move(reader)), scratch_(std::move(scratch)), spill_(scratch_) {}

  void writing(const Rows& keys, Stop stop) override;
  void emptying() override { was_emptied_ = true; }

  // Forgets all that has been written.
  void clear();
  // Visits the addresses that have been written, some of them more than once.
  void visit(const std::function<void(const Rows& addresses)>& visitor) const;
  bool empty() const { return is_empty_; }

  bool was_emptied() const { return was_emptied_; }
  Moment now() { return ++moment_; }

  // For each address, whether it has been written at or after `since`.
  std::vector<bool> written(const Rows& addresses, Moment since) const;

 private:
  std::unique_ptr<Reader> reader_;
  std::filesystem::path scratch_;
  Spill spill_;
  bool is_empty_ = true;
  Moment moment_ = 0;
  bool was_emptied_ = false;
};

}  // namespace rowtide
