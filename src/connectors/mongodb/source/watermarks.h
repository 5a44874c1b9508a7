#pragma once

#include <algorithm>
#include <mutex>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "connectors/mongodb/source/deployment.h"

namespace rowtide::mongodb {

// A source writes nothing, so a watermark is only a time that the stream has yet to reach. It is
// kept until it is in the journal, through any change of stream. Safe to call from several threads.
class Watermarks {
 public:
  struct Watermark {
    std::string token;
    ClusterTime time = 0;  // A majority has all that was written up to it.
  };

  void add(Watermark watermark) {
    const std::lock_guard lock(mutex_);
    waiting_.push_back(std::move(watermark));
  }

  std::vector<Watermark> all_but(std::span<const std::string> tokens) const {
    const std::lock_guard lock(mutex_);
    std::vector<Watermark> others = waiting_;
    erase(others, tokens);
    return others;
  }

  void forget(std::span<const std::string> tokens) {
    const std::lock_guard lock(mutex_);
    erase(waiting_, tokens);
  }

 private:
  static void erase(std::vector<Watermark>& watermarks, std::span<const std::string> tokens) {
    std::erase_if(watermarks, [&](const Watermark& watermark) {
      return std::ranges::find(tokens, watermark.token) != tokens.end();
    });
  }

  mutable std::mutex mutex_;
  std::vector<Watermark> waiting_;
};

}  // namespace rowtide::mongodb
