#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "state/journal/journal.h"

namespace rowtide {

// Where entities keep their places in the journal. Safe to call from several threads.
class Pins {
 public:
  virtual ~Pins() = default;

  // Holds the stream from its present end, which it returns.
  virtual Offset pin(const std::string& entity, const std::string& stream) = 0;
  // `checkpoint` is saved.
  virtual void hold(const std::string& entity, const std::string& stream, Offset checkpoint) = 0;
  virtual void release(const std::string& entity) = 0;
};

// Trims the journal behind the slowest entity of each table.
class Retention final : public Pins {
 public:
  explicit Retention(Journal& journal) : journal_(journal) {}

  Offset pin(const std::string& entity, const std::string& stream) override;
  void hold(const std::string& entity, const std::string& stream, Offset checkpoint) override;
  void release(const std::string& entity) override;
  // Absent if it holds nothing.
  std::optional<Offset> checkpoint(const std::string& entity) const;

  // A stream that no entity holds is trimmed to its end, so every lane must have been made.
  void trim();

  // Has a trim wipe the journal's file, once all that the stream holds now is gone.
  void wipe_when_trimmed(const std::string& stream);

  // The entity is never cut loose.
  void protect(const std::string& entity);
  // What the journal would hold for such entities alone, and the one that holds the most of it.
  std::uint64_t protected_bytes() const;
  std::optional<std::string> furthest_protected() const;

  // Releases the entity that holds the most bytes beyond those, and returns its id. It finds out
  // when it next looks for its checkpoint in the journal.
  std::optional<std::string> release_furthest_behind();

 private:
  struct Hold {
    std::string stream;
    Offset offset = 0;
  };

  // Of each stream that a protected entity holds. The caller has the lock.
  Journal::Floors protected_floors() const;
  void wipe_if_due();

  Journal& journal_;
  mutable std::mutex mutex_;
  std::map<std::string, Hold> holds_;
  std::set<std::string> protected_;
  Journal::Floors wipe_before_;
};

}  // namespace rowtide
