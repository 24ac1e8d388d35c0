#include "tools/subprocess.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <string_view>
#include <system_error>

#include "support/files.hpp"
#include "support/text.hpp"

namespace yoke::tool {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_with(const std::map<std::string, std::string>& variables) {
  std::vector<std::string> all;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    if (!variables.contains(text.substr(0, text.find('=')))) all.push_back(text);
  }
  for (const auto& [name, value] : variables) all.push_back(fmt::format("{}={}", name, value));
  return all;
}

pid_t spawn(std::vector<std::string> command, std::vector<std::string> environment,
            const FileDescriptor& output) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, output.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output.get(), STDERR_FILENO);
  pid_t child = 0;
  const int error = posix_spawnp(&child, command.front().c_str(), &actions, nullptr,
                                 pointers_to(command).data(), pointers_to(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw std::system_error(error, std::generic_category(), "cannot run " + command.front());
  }
  return child;
}

ProcessResult read_output(const FileDescriptor& input) {
  constexpr std::size_t kMostBytes = 8192;
  constexpr std::size_t kMostWarnings = 100;
  ProcessResult result;
  std::string line;
  std::array<char, kMostBytes> block{};
  while (const std::size_t got = read_some(input, block)) {
    const std::string_view text(block.data(), got);
    for (const char c : text) {
      if (c != '\n') {
        if (line.size() < kMostBytes) line += c;
        continue;
      }
      const std::size_t start = line.find(kWarningPrefix);
      if (start != std::string::npos && result.warnings.size() < kMostWarnings) {
        result.warnings.push_back(line.substr(start));
      }
      line.clear();
    }
    result.output += text;
    if (result.output.size() > kMostBytes)
      result.output.erase(0, result.output.size() - kMostBytes);
  }
  return result;
}

}  // namespace

ProcessResult run_process(const std::vector<std::string>& command,
                          const std::map<std::string, std::string>& variables) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category());
  const FileDescriptor input(ends[0]);
  const pid_t child = spawn(command, environment_with(variables), FileDescriptor(ends[1]));

  ProcessResult result = read_output(input);
  int status = 0;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (WIFSIGNALED(status)) {
    result.failure = fmt::format("was killed by signal {}", WTERMSIG(status));
  } else if (WEXITSTATUS(status) != 0) {
    result.failure = fmt::format("exited with status {}", WEXITSTATUS(status));
  }
  return result;
}

}  // namespace yoke::tool
