#include "benchmarks/driver/child.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <system_error>

namespace bench {
namespace {

constexpr const char* kOutputFile = "output.txt";

[[noreturn]] void become(std::vector<std::string>& command, const Variables& variables,
                         const std::filesystem::path& directory, unsigned seconds) {
  for (const auto& [name, value] : variables) {
    ::setenv(name.c_str(), value.c_str(), 1);  // NOLINT(concurrency-mt-unsafe)
  }
  std::vector<char*> words(command.size() + 1);
  for (std::size_t i = 0; i < command.size(); ++i) words[i] = command[i].data();
  const int output = ::creat((directory / kOutputFile).c_str(), 0600);
  if (output >= 0 && ::dup2(output, STDOUT_FILENO) >= 0 && ::dup2(output, STDERR_FILENO) >= 0 &&
      ::chdir(directory.c_str()) == 0) {
    ::alarm(seconds);  // It survives the exec, and so holds even if the parent is gone.
    ::execvp(words[0], words.data());
  }
  std::perror(words[0]);
  ::_exit(127);
}

std::string failure_of(int status, unsigned seconds) {
  if (WIFSIGNALED(status)) {
    return WTERMSIG(status) == SIGALRM ? fmt::format("timed out after {} s", seconds)
                                       : fmt::format("crashed with signal {}", WTERMSIG(status));
  }
  return WEXITSTATUS(status) == 0 ? "" : fmt::format("exited with status {}", WEXITSTATUS(status));
}

}  // namespace

ChildResult run_child(std::vector<std::string> command, const Variables& variables,
                      const std::filesystem::path& directory, unsigned seconds) {
  const pid_t child = ::fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "fork");
  if (child == 0) become(command, variables, directory, seconds);
  int status = 0;
  while (::waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) throw std::system_error(errno, std::generic_category(), "waitpid");
  }
  std::ostringstream output;
  output << std::ifstream(directory / kOutputFile).rdbuf();
  return {failure_of(status, seconds), output.str()};
}

}  // namespace bench
