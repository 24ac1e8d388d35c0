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

/// Lets one process at a time change a file. Failures throw std::system_error.
///
/// This is not `flock` for two reasons. Clusters often mount home directories without it (Cray's
/// DVS), or with locks that hold on one node alone (Lustre's `localflock`, NFS's `nolock`). And a
/// `flock` cannot be taken from a job that was suspended in a save, which would hold up all others.
///
/// The lock is a folder `.FILE.lock`, and its holder is whoever has the only folder in it: the
/// holder's *workspace*. Every change to the file is a rename from or to that workspace. So
/// removing the workspace frees the lock, stops a holder that was merely slow from finishing, and
/// clears away whatever a dead one was writing.
class FileLock {
 public:
  /// Takes the lock from a holder that has died on this host, or has kept it for `patience` and for
  /// its own. So a holder that lost the lock by being slow can ask for more time.
  FileLock(const std::filesystem::path& file, std::chrono::milliseconds patience);
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

  /// For the locked file, or one beside it. Whatever interrupts it, the file holds either its old
  /// contents or all of the new ones.
  void replace(const std::filesystem::path& file, std::string_view contents) const;
  void remove(const std::filesystem::path& file) const;
  /// Throws LockLost, as those two do, unless the lock is still held.
  void check() const;

 private:
  std::filesystem::path workspace_;
};

}  // namespace yoke
