#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "base/mutex.h"
#include "state/journal/journal.h"

namespace rowtide {

// Where entities keep their places in the journal. Safe to call from several threads.
class Pins {
 public:
  virtual ~Pins() = default;

  // Keeps the stream's entries from its present end on, and returns that offset.
  virtual Offset pin(const std::string& entity, const std::string& stream) = 0;
  // Keeps the entries from `checkpoint` on. The caller has saved that checkpoint.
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
  // Absent if the entity has no place in the journal.
  std::optional<Offset> checkpoint(const std::string& entity) const;

  // A stream that no entity holds is trimmed to its end, so call this only once every entity has
  // taken its place.
  void trim();

  // Makes a later trim() wipe the journal's file, once the stream's present entries are all gone.
  void wipe_when_trimmed(const std::string& stream);

  // Exempts the entity from release_furthest_behind().
  void protect(const std::string& entity);
  // The bytes that protected entities keep in the journal, and the one that keeps the most.
  std::uint64_t protected_bytes() const;
  std::optional<std::string> furthest_protected() const;

  // Releases the entity that keeps the most bytes beyond what protected entities keep, and returns
  // its id. Its lane finds out when it next looks for its checkpoint in the journal.
  std::optional<std::string> release_furthest_behind();

 private:
  struct Pin {
    std::string stream;
    Offset offset = 0;
  };
  using BytesBehind = std::function<std::uint64_t(const std::string& entity, const Pin&)>;

  // The lowest offset that a protected entity holds, for each stream that has one.
  Journal::Floors protected_floors() const REQUIRES(mutex_);
  // The entity with the most `bytes_behind`, unless that is zero.
  std::optional<std::string> furthest(const BytesBehind& bytes_behind) const REQUIRES(mutex_);
  void wipe_if_due();

  Journal& journal_;
  mutable Mutex mutex_;
  std::map<std::string, Pin> pins_ GUARDED_BY(mutex_);
  std::set<std::string> protected_ GUARDED_BY(mutex_);
  Journal::Floors wipe_before_ GUARDED_BY(mutex_);
};

}  // namespace rowtide
