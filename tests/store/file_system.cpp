#include "tests/store/file_system.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <utility>

namespace test {
namespace {

const BeforeEachChange::Hook* current_hook = nullptr;

int fail_with(int error) {
  errno = error;
  return -1;
}

template <class... Arguments>
int change(std::string_view call, long number, Arguments... arguments) {
  if (const int error = current_hook != nullptr ? (*current_hook)(call) : 0)
    return fail_with(error);
  return static_cast<int>(::syscall(number, arguments...));
}

}  // namespace

BeforeEachChange::BeforeEachChange(Hook hook) : hook_(std::move(hook)) { current_hook = &hook_; }

BeforeEachChange::~BeforeEachChange() { current_hook = nullptr; }

}  // namespace test

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the library's are reserved.
extern "C" {

ssize_t write(int file, const void* bytes, size_t count) {
  constexpr size_t kPieceBytes = 100;
  if (test::current_hook == nullptr || file <= STDERR_FILENO) {
    return ::syscall(SYS_write, file, bytes, count);
  }
  return test::change("write", SYS_write, file, bytes, std::min(count, kPieceBytes));
}

/// No test cuts the power, and a busy disk would make them slow, so it only checks the descriptor.
int fsync(int file) { return test::change("fsync", SYS_fcntl, file, F_GETFD) < 0 ? -1 : 0; }

int mkdir(const char* path, mode_t mode) noexcept {
  return test::change("mkdir", SYS_mkdirat, AT_FDCWD, path, mode);
}

int rename(const char* from, const char* to) noexcept {
  return test::change("rename", SYS_renameat2, AT_FDCWD, from, AT_FDCWD, to, 0);
}

int rmdir(const char* path) noexcept {
  return test::change("rmdir", SYS_unlinkat, AT_FDCWD, path, AT_REMOVEDIR);
}

int remove(const char* path) noexcept { return ::unlink(path) == 0 ? 0 : ::rmdir(path); }

int flock(int /*file*/, int /*operation*/) noexcept { return test::fail_with(ENOLCK); }

int lockf(int /*file*/, int /*command*/, off_t /*length*/) { return test::fail_with(ENOLCK); }

// NOLINTNEXTLINE(modernize-avoid-variadic-functions)
int fcntl(int file, int command, ...) {
  for (const int lock : {F_GETLK, F_SETLK, F_SETLKW, F_OFD_GETLK, F_OFD_SETLK, F_OFD_SETLKW}) {
    if (command == lock) return test::fail_with(ENOLCK);
  }
  std::va_list rest;
  va_start(rest, command);
  void* const argument = va_arg(rest, void*);
  va_end(rest);
  return static_cast<int>(::syscall(SYS_fcntl, file, command, argument));
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
