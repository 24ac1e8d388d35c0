// The one lock under which tasks enter a runtime's graph. A Graph owns it, and a SubmitLock is the
// only way to take it.
#pragma once

#include <mutex>

#include "support/threads/mutex.hpp"

namespace yoke::runtime {

/// What annotations call the lock. The analysis cannot tell that the references which lead to one
/// runtime's lock are the same, and no thread holds those of two runtimes.
struct YOKE_LOCK_TYPE SubmitLockName{};
inline constexpr SubmitLockName kSubmitLock;

class SubmitMutex {
  friend class SubmitLock;

  std::mutex mutex_;
};

/// Holds the submit lock until its scope ends, or until `unlock`.
class YOKE_SCOPED_LOCK_TYPE SubmitLock {
 public:
  explicit SubmitLock(SubmitMutex& mutex) YOKE_ACQUIRES(kSubmitLock) : hold_(mutex.mutex_) {}
  /// Holds nothing until `try_lock` succeeds.
  SubmitLock(SubmitMutex& mutex, std::defer_lock_t tag)
      YOKE_THREAD_SAFETY(locks_excluded(kSubmitLock))
      : hold_(mutex.mutex_, tag) {}
  SubmitLock(const SubmitLock&) = delete;
  SubmitLock& operator=(const SubmitLock&) = delete;
  // NOLINTNEXTLINE(modernize-use-equals-default): it carries an annotation.
  ~SubmitLock() YOKE_RELEASES() {}

  [[nodiscard]] bool is_held() const { return hold_.owns_lock(); }
  // These tell the analysis of the lock by its name, so that they work through a reference too.
  void lock() YOKE_ACQUIRES(kSubmitLock) YOKE_THREAD_SAFETY(no_thread_safety_analysis) {
    hold_.lock();
  }
  bool try_lock() YOKE_THREAD_SAFETY(try_acquire_capability(true, kSubmitLock)) {
    return hold_.try_lock();
  }
  void unlock() YOKE_RELEASES(kSubmitLock) YOKE_THREAD_SAFETY(no_thread_safety_analysis) {
    hold_.unlock();
  }

  /// Drops the lock while `work` runs.
  template <class Work>
  decltype(auto) without(const Work& work) {
    struct Retake {
      std::unique_lock<std::mutex>& hold;
      ~Retake() { hold.lock(); }  // NOLINT(bugprone-exception-escape): only misuse makes it throw.
    };
    hold_.unlock();
    const Retake retake{hold_};
    return work();
  }

 private:
  std::unique_lock<std::mutex> hold_;
};

}  // namespace yoke::runtime
