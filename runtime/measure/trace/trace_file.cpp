#include "runtime/measure/trace/trace_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <map>
#include <system_error>

#include "support/threads/fork.hpp"
#include "support/threads/mutex.hpp"

namespace yoke::trace {
namespace {

namespace fs = std::filesystem;

/// How many names each wanted path has used up in this process.
struct Claims {
  Mutex mutex;
  std::map<fs::path, unsigned> used YOKE_GUARDED_BY(mutex);
};

fs::path numbered(const fs::path& wanted, unsigned number) {
  if (number == 1) return wanted;
  return wanted.parent_path() /
         fmt::format("{}-{}{}", wanted.stem().native(), number, wanted.extension().native());
}

FileDescriptor open_file(const fs::path& path, int access) {
  // A pipe that nobody reads must not hold up the start.
  FileDescriptor file(::open(path.c_str(), access | O_CREAT | O_NONBLOCK | O_CLOEXEC, 0666));
  if (file.get() < 0 || ::fcntl(file.get(), F_SETFL, 0) != 0) {
    throw std::system_error(errno, std::generic_category());
  }
  return file;
}

}  // namespace

TraceFile claim_trace_file(const fs::path& wanted) {
  const ForkDelay delay;
  // Never destroyed, since a runtime may start in a static destructor.
  static auto* const claims = new Claims;
  const Hold lock(claims->mutex);
  unsigned& used = claims->used[fs::absolute(wanted).lexically_normal()];
  for (unsigned number = used + 1;; ++number) {
    const fs::path path = numbered(wanted, number);
    FileDescriptor file = open_file(path, O_WRONLY);
    if (!fs::is_regular_file(path)) {
      const fs::path scratch = fs::temp_directory_path();
      return {path, std::move(file), open_nameless_file(scratch), scratch};
    }
    if (::flock(file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) continue;
    if (::ftruncate(file.get(), 0) != 0) throw std::system_error(errno, std::generic_category());
    used = number;
    const fs::path beside = fs::canonical(path).parent_path();
    return {path, std::move(file), open_file(path, O_RDWR),
            ::access(beside.c_str(), W_OK) == 0 ? beside : fs::temp_directory_path()};
  }
}

}  // namespace yoke::trace
