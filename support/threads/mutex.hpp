// Locks that Clang's thread-safety analysis can follow. Other compilers ignore the annotations.
#pragma once

#include <mutex>

#ifdef __clang__
#define YOKE_THREAD_SAFETY(annotation) __attribute__((annotation))
#else
#define YOKE_THREAD_SAFETY(annotation)
#endif

/// For a member: the lock that must be held to touch it.
#define YOKE_GUARDED_BY(lock) YOKE_THREAD_SAFETY(guarded_by(lock))
/// For a function: the lock that its caller holds, that it takes, or that it drops.
#define YOKE_REQUIRES(lock) YOKE_THREAD_SAFETY(requires_capability(lock))
#define YOKE_ACQUIRES(...) YOKE_THREAD_SAFETY(acquire_capability(__VA_ARGS__))
#define YOKE_RELEASES(...) YOKE_THREAD_SAFETY(release_capability(__VA_ARGS__))
/// For a class: a lock, or an object that holds one while it lives.
#define YOKE_LOCK_TYPE YOKE_THREAD_SAFETY(capability("lock"))
#define YOKE_SCOPED_LOCK_TYPE YOKE_THREAD_SAFETY(scoped_lockable)

namespace yoke {

/// libstdc++'s own has no annotations.
class YOKE_LOCK_TYPE Mutex {
 public:
  void lock() YOKE_ACQUIRES() { mutex_.lock(); }
  void unlock() YOKE_RELEASES() { mutex_.unlock(); }
  bool try_lock() YOKE_THREAD_SAFETY(try_acquire_capability(true)) { return mutex_.try_lock(); }

 private:
  std::mutex mutex_;
};

/// Holds a Mutex or a SpinLock until its scope ends, or until `unlock`.
template <class Lockable>
class YOKE_SCOPED_LOCK_TYPE Hold {
 public:
  explicit Hold(Lockable& lock) YOKE_ACQUIRES(lock) : hold_(lock) {}
  /// Takes over a lock that this thread has just taken.
  Hold(Lockable& lock, std::adopt_lock_t tag) YOKE_REQUIRES(lock) : hold_(lock, tag) {}
  Hold(const Hold&) = delete;
  Hold& operator=(const Hold&) = delete;
  ~Hold() YOKE_RELEASES() {}  // NOLINT(modernize-use-equals-default): it carries an annotation.

  void lock() YOKE_ACQUIRES() { hold_.lock(); }
  void unlock() YOKE_RELEASES() { hold_.unlock(); }

 private:
  std::unique_lock<Lockable> hold_;
};

}  // namespace yoke
