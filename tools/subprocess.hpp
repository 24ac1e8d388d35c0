#pragma once

#include <map>
#include <string>
#include <vector>

namespace yoke::tool {

struct ProcessResult {
  std::string failure;                ///< How it ended, unless it exited with status 0.
  std::vector<std::string> warnings;  ///< The first lines that came from Yoke's `warn`.
  std::string output;                 ///< The end of its standard output and error.
};

/// Runs a command with no shell and no input, adding `variables` to the environment. Throws a
/// std::system_error if it cannot be started.
ProcessResult run_process(const std::vector<std::string>& command,
                          const std::map<std::string, std::string>& variables);

}  // namespace yoke::tool
