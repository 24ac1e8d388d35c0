#include "support/directory_lock.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <random>
#include <string>
#include <system_error>
#include <thread>
#include <utility>

#include "support/clock.hpp"
#include "support/files.hpp"
#include "support/hash.hpp"

namespace yoke {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kLockName = ".lock";

std::string host_prefix() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return fmt::format("{:016x}-", stable_hash(name.data()));
}

bool has_died(std::string_view holder) {
  const std::string prefix = host_prefix();
  if (!holder.starts_with(prefix)) return false;
  pid_t process = 0;
  std::from_chars(holder.data() + prefix.size(), holder.data() + holder.size(), process);
  return process > 0 && ::kill(process, 0) != 0 && errno == ESRCH;
}

/// A folder can be renamed onto an empty one, but not onto one that holds a desk.
bool try_lock(const fs::path& lock, const std::string& holder) {
  const fs::path offer = fmt::format("{}-{}", lock.native(), holder);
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

/// Empty if there is none by now.
std::string holder_of(const fs::path& lock) {
  std::error_code error;
  const fs::directory_iterator desk(lock, error);
  if (error == std::errc::permission_denied) return "unknown";
  if (desk != fs::directory_iterator()) return desk->path().filename().native();
  ::rmdir(lock.c_str());
  return {};
}

void evict(const fs::path& lock, const std::string& holder, const std::string& evictor) {
  std::error_code error;
  fs::remove_all(lock / holder, error);
  // Another user's lock cannot be emptied, but it can be moved.
  if (error == std::errc::permission_denied) {
    fs::rename(lock, fmt::format("{}-{}-evicted", lock.native(), evictor), error);
  }
  const std::string offers = fmt::format("{}-", kLockName);
  for (fs::directory_iterator item(lock.parent_path(), error), end; !error && item != end;
       item.increment(error)) {
    const std::string name = item->path().filename().native();
    std::error_code ignored;
    if (name.starts_with(offers) && has_died(std::string_view(name).substr(offers.size()))) {
      fs::remove_all(item->path(), ignored);
    }
  }
}

}  // namespace

DirectoryLock::DirectoryLock(const fs::path& directory, std::chrono::milliseconds patience) {
  constexpr std::chrono::minutes kLongestWait(1);
  const fs::path lock = directory / kLockName;
  std::minstd_rand random(std::random_device{}());
  const std::string self = fmt::format("{}{}-{:08x}", host_prefix(), ::getpid(), random());
  const auto start = Clock::now();
  auto held_since = start;
  for (std::string known_holder; !try_lock(lock, self);) {
    const auto now = Clock::now();
    if (now - start > kLongestWait + patience) {
      throw fs::filesystem_error("cannot lock", lock, std::make_error_code(std::errc::timed_out));
    }
    const std::string holder = holder_of(lock);
    if (std::exchange(known_holder, holder) != holder) held_since = now;
    if (!holder.empty() && (has_died(holder) || now - held_since >= patience)) {
      evict(lock, holder, self);
    }
    std::this_thread::sleep_for(std::chrono::microseconds(500 + random() % 4000));
  }
  desk_ = lock / self;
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
