#include "support/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <random>
#include <system_error>
#include <thread>

#include "support/clock.hpp"

namespace yoke {
namespace {

[[noreturn]] void throw_errno(int code = errno) {
  throw std::system_error(code, std::generic_category());
}

void write_all(int descriptor, std::string_view contents) {
  while (!contents.empty()) {
    const ssize_t written = ::write(descriptor, contents.data(), contents.size());
    if (written >= 0) {
      contents.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno != EINTR) {
      throw_errno();
    }
  }
}

}  // namespace

FileDescriptor::~FileDescriptor() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

std::optional<std::string> read_file(const std::filesystem::path& path, std::size_t max_bytes) {
  const FileDescriptor file(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (file.get() < 0) {
    if (errno == ENOENT || errno == ENOTDIR) return std::nullopt;
    throw_errno();
  }
  struct stat status{};
  if (::fstat(file.get(), &status) != 0) throw_errno();
  if (!S_ISREG(status.st_mode))
    throw std::system_error(EINVAL, std::generic_category(), "not a file");
  if (static_cast<std::size_t>(status.st_size) > max_bytes) throw_errno(EFBIG);

  std::string contents;
  std::array<char, 16384> block{};
  while (const ssize_t got = ::read(file.get(), block.data(), block.size())) {
    if (got > 0) {
      contents.append(block.data(), static_cast<std::size_t>(got));
      if (contents.size() > max_bytes) throw_errno(EFBIG);
    } else if (errno != EINTR) {
      throw_errno();
    }
  }
  return contents;
}

void replace_file(const std::filesystem::path& path, std::string_view contents) {
  const std::string temporary =
      fmt::format("{}.{}-{:08x}.tmp", path.native(), ::getpid(), std::random_device()());
  const FileDescriptor file(
      ::open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (file.get() < 0) throw_errno();
  try {
    write_all(file.get(), contents);
    if (::fsync(file.get()) != 0 || ::rename(temporary.c_str(), path.c_str()) != 0) throw_errno();
  } catch (...) {
    ::unlink(temporary.c_str());
    throw;
  }
}

DirectoryLock::DirectoryLock(const std::filesystem::path& directory)
    : directory_(::open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  const auto deadline = Clock::now() + std::chrono::seconds(3);
  while (::flock(directory_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
         Clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace yoke
