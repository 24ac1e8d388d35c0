#include "support/file_lock.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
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

#include "support/files.hpp"
#include "support/hash.hpp"
#include "support/threads/clock.hpp"

namespace yoke {
namespace {

namespace fs = std::filesystem;
using std::chrono::milliseconds;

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

/// The name of a workspace in the lock other than `own`, or an empty one if there is none.
std::string rival_in(const fs::path& lock, const std::string& own) {
  std::error_code error;
  for (fs::directory_iterator item(lock, error), end; !error && item != end;
       item.increment(error)) {
    if (item->path().filename() != own) return item->path().filename();
  }
  return {};
}

void leave(const fs::path& workspace) {
  std::error_code ignored;
  fs::remove_all(workspace, ignored);
  ::rmdir(workspace.parent_path().c_str());
}

/// Of two that enter at once, at least the later sees the other and leaves again.
bool try_lock(const fs::path& lock, const std::string& own) {
  if (::mkdir(lock.c_str(), 0777) != 0 && errno != EEXIST) {
    throw fs::filesystem_error("cannot lock", lock, {errno, std::generic_category()});
  }
  const int error = ::mkdir((lock / own).c_str(), 0777) == 0 ? 0 : errno;
  if (error == 0 && rival_in(lock, own).empty()) return true;
  leave(lock / own);
  // The last holder has just removed the lock, or it is another user's.
  if (error == 0 || error == ENOENT || error == ESTALE || error == EACCES) return false;
  throw fs::filesystem_error("cannot lock", lock, {error, std::generic_category()});
}

void evict(const fs::path& lock, const std::string& holder) {
  std::error_code error;
  if (!holder.empty()) fs::remove_all(lock / holder, error);
  if (!holder.empty() && error != std::errc::permission_denied) return;
  // Another user's lock cannot be emptied or even listed, but it can be moved.
  fs::rename(lock, fmt::format("{}-{:08x}", lock.native(), std::random_device()()), error);
  if (error && error != std::errc::no_such_file_or_directory) {
    throw fs::filesystem_error("cannot lock", lock, error);
  }
}

}  // namespace

FileLock::FileLock(const fs::path& file, milliseconds patience) {
  constexpr std::chrono::minutes kLongestWait(5);
  constexpr std::chrono::microseconds kShortestPause(500);
  constexpr std::chrono::microseconds kLongestPause(50'000);
  const fs::path lock = file.parent_path() / fmt::format(".{}.lock", file.filename().native());
  const std::string host = host_prefix();
  std::minstd_rand random(std::random_device{}());
  const std::string self =
      fmt::format("{}{}-{:08x}-{}", host, ::getpid(), random(), patience.count());
  // The sum of the pauses leaves out any time for which this process was stopped.
  std::chrono::microseconds waited(0);
  auto held_since = Clock::now();
  for (std::string known_holder;;) {
    const std::string holder = rival_in(lock, self);
    if (holder.empty() && try_lock(lock, self)) break;
    if (waited > kLongestWait) {
      throw fs::filesystem_error("cannot lock", lock, std::make_error_code(std::errc::timed_out));
    }
    const auto now = Clock::now();
    if (std::exchange(known_holder, holder) != holder) held_since = now;
    const bool is_free = holder.empty() && ::access(lock.c_str(), R_OK | W_OK) == 0;
    if (has_died(holder, host) ||
        (!is_free && now - held_since >= std::max(patience, time_asked_by(holder)))) {
      evict(lock, holder);
    }
    // A crowd must not keep the file system from serving the holder.
    const auto longest = std::min(2 * kShortestPause + waited / 4, kLongestPause);
    const std::chrono::microseconds pause(
        std::uniform_int_distribution(kShortestPause.count(), longest.count())(random));
    std::this_thread::sleep_for(pause);
    waited += pause;
  }
  workspace_ = lock / self;
}

FileLock::~FileLock() { leave(workspace_); }

void FileLock::replace(const fs::path& file, std::string_view contents) const {
  try {
    write_new_file(workspace_ / "new", contents);
    fs::rename(workspace_ / "new", file);
  } catch (const std::system_error& error) {
    if (error.code() == std::errc::no_such_file_or_directory) throw LockLost();
    check();
    throw;
  }
}

void FileLock::remove(const fs::path& file) const {
  std::error_code error;
  fs::rename(file, workspace_ / "old", error);
  if (!error) return;
  check();
  if (error != std::errc::no_such_file_or_directory) {
    throw fs::filesystem_error("cannot remove", file, error);
  }
}

void FileLock::check() const {
  if (::access(workspace_.c_str(), F_OK) != 0) throw LockLost();
}

}  // namespace yoke
