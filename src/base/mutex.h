#pragma once

#include <condition_variable>
#include <mutex>

// A mutex that Clang's thread-safety analysis understands. Mark each field that it protects
// GUARDED_BY(mutex), and each function or wait predicate that needs it held REQUIRES(mutex).
#ifdef __clang__
#define ROWTIDE_THREAD_SAFETY(attribute) __attribute__((attribute))
#else
#define ROWTIDE_THREAD_SAFETY(attribute)
#endif

#undef GUARDED_BY  // Older releases of Abseil define it too, with the same meaning.
#define GUARDED_BY(mutex) ROWTIDE_THREAD_SAFETY(guarded_by(mutex))
#define REQUIRES(...) ROWTIDE_THREAD_SAFETY(requires_capability(__VA_ARGS__))
#define ACQUIRE(...) ROWTIDE_THREAD_SAFETY(acquire_capability(__VA_ARGS__))
#define RELEASE(...) ROWTIDE_THREAD_SAFETY(release_capability(__VA_ARGS__))

namespace rowtide {

class ROWTIDE_THREAD_SAFETY(capability("mutex")) Mutex {
 public:
  void lock() ACQUIRE() { mutex_.lock(); }
  void unlock() RELEASE() { mutex_.unlock(); }
  bool try_lock() ROWTIDE_THREAD_SAFETY(try_acquire_capability(true)) { return mutex_.try_lock(); }
  // For a callback that is only ever run under the lock, which the analysis cannot see.
  void assume_held() const ROWTIDE_THREAD_SAFETY(assert_capability()) {}

 private:
  std::mutex mutex_;
};

// Holds a mutex until the end of its scope. It may let go and take it again in between.
class ROWTIDE_THREAD_SAFETY(scoped_lockable) Lock {
 public:
  explicit Lock(Mutex& mutex) ACQUIRE(mutex) : lock_(mutex) {}
  Lock(Mutex& mutex, std::adopt_lock_t held) REQUIRES(mutex) : lock_(mutex, held) {}
  ~Lock() RELEASE() {}  // NOLINT(modernize-use-equals-default): it carries the annotation.

  void lock() ACQUIRE() { lock_.lock(); }
  void unlock() RELEASE() { lock_.unlock(); }

 private:
  std::unique_lock<Mutex> lock_;
};

// Waits with a Lock, and can be given a stop token.
using ConditionVariable = std::condition_variable_any;

}  // namespace rowtide
