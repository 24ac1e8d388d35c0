#pragma once

#include <chrono>
#include <filesystem>
#include <stdexcept>
#include <string_view>

namespace yoke {

/// Another process took the holder for dead. Nothing was changed, so the holder may start again.
class LockLost : public std::runtime_error {
 public:
  LockLost() : std::runtime_error("other processes keep taking its lock") {}
};

/// Lets one process at a time change a directory's files. It needs only an atomic `rename`, which
/// file systems without `flock` have too. Failures throw std::system_error.
///
/// The lock is a folder `.lock` with one folder in it, the holder's *desk*. Every change is a
/// rename from or to that desk. So removing the desk both frees the lock and disarms a holder that
/// was merely slow, and it clears away whatever a dead one was writing.
class DirectoryLock {
 public:
  /// Takes the lock from a holder that has died on this host, or has kept it for `patience` and for
  /// its own. So a holder that lost the lock by being slow can ask for more time.
  DirectoryLock(const std::filesystem::path& directory, std::chrono::milliseconds patience);
  DirectoryLock(const DirectoryLock&) = delete;
  DirectoryLock& operator=(const DirectoryLock&) = delete;
  ~DirectoryLock();

  /// Whatever interrupts it, the file holds either its old contents or all of the new ones.
  void replace(const std::filesystem::path& file, std::string_view contents) const;
  void remove(const std::filesystem::path& file) const;
  /// Throws LockLost, as those two do, unless the lock is still held.
  void check() const;

 private:
  std::filesystem::path desk_;
};

}  // namespace yoke
