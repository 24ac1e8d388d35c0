#include "support/directory_lock.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <fstream>
#include <random>
#include <string>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "support/clock.hpp"
#include "support/files.hpp"
#include "support/hash.hpp"

namespace yoke {
namespace {

namespace fs = std::filesystem;
using std::chrono::milliseconds;

constexpr std::string_view kLockName = ".lock";

/// Shared by the processes that mean the same by a process id. A host name alone would not do,
/// since containers and clones share theirs.
std::string host_prefix() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  std::string boot;
  std::getline(std::ifstream("/proc/sys/kernel/random/boot_id"), boot);
  std::error_code ignored;
  const fs::path container = fs::read_symlink("/proc/self/ns/pid", ignored);
  return fmt::format("{:016x}-", stable_hash(name.data() + boot + container.native()));
}

/// The number that starts `text`, or 0.
int leading_number(std::string_view text) {
  int number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

bool has_died(std::string_view holder, std::string_view host) {
  if (!holder.starts_with(host)) return false;
  const pid_t process = leading_number(holder.substr(host.size()));
  return process > 0 && ::kill(process, 0) != 0 && errno == ESRCH;
}

milliseconds time_asked_by(std::string_view holder) {
  constexpr int kMostMilliseconds = 60'000;
  const int asked = leading_number(holder.substr(holder.rfind('-') + 1));
  return milliseconds(std::min(asked, kMostMilliseconds));
}

/// A new name beside the lock. The next holder clears away whatever is left under such a name.
fs::path scratch_name(const fs::path& lock) {
  std::random_device random;
  return fmt::format("{}-{:08x}{:08x}", lock.native(), random(), random());
}

/// A folder can be renamed onto an empty one, but not onto one that holds a desk.
bool try_lock(const fs::path& lock, const std::string& holder) {
  const fs::path offer = scratch_name(lock);
  std::error_code error;
  fs::create_directory(offer);
  fs::create_directory(offer / holder, error);
  if (!error) fs::rename(offer, lock, error);
  if (!error) return true;
  std::error_code ignored;
  fs::remove_all(offer, ignored);
  const bool is_taken = error == std::errc::directory_not_empty || error == std::errc::file_exists;
  if (is_taken || error == std::errc::no_such_file_or_directory) return false;
  throw fs::filesystem_error("cannot lock", lock, error);
}

/// Empty if there is none by now, or if the lock cannot be listed.
std::string holder_of(const fs::path& lock) {
  std::error_code error;
  const fs::directory_iterator desk(lock, error);
  if (desk != fs::directory_iterator()) return desk->path().filename().native();
  ::rmdir(lock.c_str());
  return {};
}

void evict(const fs::path& lock, const std::string& holder) {
  std::error_code error;
  const auto has_failed = [&] { return error && error != std::errc::no_such_file_or_directory; };
  if (!holder.empty()) fs::remove_all(lock / holder, error);
  // Another user's lock cannot be emptied, but it can be moved.
  if (holder.empty() || has_failed()) fs::rename(lock, scratch_name(lock), error);
  if (has_failed()) throw fs::filesystem_error("cannot lock", lock, error);
}

/// A living process whose offer goes with the rest just makes another.
void clear_scratch(const fs::path& lock) {
  const std::string prefix = lock.native() + '-';
  std::vector<fs::path> litter;
  std::error_code error;
  for (fs::directory_iterator item(lock.parent_path(), error), end; !error && item != end;
       item.increment(error)) {
    if (item->path().native().starts_with(prefix)) litter.push_back(item->path());
  }
  for (const fs::path& item : litter) {
    // Emptied where it is, an offer could still become a lock, and one with no desk.
    const fs::path doomed = scratch_name(lock);
    fs::rename(item, doomed, error);
    if (!error) fs::remove_all(doomed, error);
  }
}

}  // namespace

DirectoryLock::DirectoryLock(const fs::path& directory, milliseconds patience) {
  constexpr std::chrono::minutes kLongestWait(5);
  constexpr std::chrono::microseconds kShortestPause(500);
  constexpr std::chrono::microseconds kLongestPause(50'000);
  const fs::path lock = directory / kLockName;
  const std::string host = host_prefix();
  std::minstd_rand random(std::random_device{}());
  const std::string self =
      fmt::format("{}{}-{:08x}-{}", host, ::getpid(), random(), patience.count());
  // The sum of the pauses leaves out any time for which this process was stopped.
  std::chrono::microseconds waited(0);
  auto held_since = Clock::now();
  for (std::string known_holder; !try_lock(lock, self);) {
    if (waited > kLongestWait) {
      throw fs::filesystem_error("cannot lock", lock, std::make_error_code(std::errc::timed_out));
    }
    const std::string holder = holder_of(lock);
    const auto now = Clock::now();
    if (std::exchange(known_holder, holder) != holder) held_since = now;
    if (has_died(holder, host) || now - held_since >= std::max(patience, time_asked_by(holder))) {
      evict(lock, holder);
    }
    // A crowd must not keep the file system from serving the holder.
    const auto longest = std::min(2 * kShortestPause + waited / 4, kLongestPause);
    const std::chrono::microseconds pause(
        std::uniform_int_distribution(kShortestPause.count(), longest.count())(random));
    std::this_thread::sleep_for(pause);
    waited += pause;
  }
  desk_ = lock / self;
  clear_scratch(lock);
}

DirectoryLock::~DirectoryLock() {
  std::error_code ignored;
  fs::remove_all(desk_, ignored);
  ::rmdir(desk_.parent_path().c_str());
}

void DirectoryLock::replace(const fs::path& file, std::string_view contents) const {
  try {
    write_new_file(desk_ / "new", contents);
    fs::rename(desk_ / "new", file);
  } catch (const std::system_error& error) {
    if (error.code() == std::errc::no_such_file_or_directory) throw LockLost();
    check();
    throw;
  }
}

void DirectoryLock::remove(const fs::path& file) const {
  std::error_code error;
  fs::rename(file, desk_ / "old", error);
  if (!error) return;
  check();
  if (error != std::errc::no_such_file_or_directory) {
    throw fs::filesystem_error("cannot remove", file, error);
  }
}

void DirectoryLock::check() const {
  if (::access(desk_.c_str(), F_OK) != 0) throw LockLost();
}

}  // namespace yoke
