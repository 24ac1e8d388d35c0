#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace bench {

using Variables = std::map<std::string, std::string>;

struct ChildResult {
  std::string failure;  ///< How it ended, unless it exited with status 0.
  std::string output;   ///< Its standard output and error.
};

/// Runs a command in `directory`, with no shell and with `variables` added to the environment, and
/// ends it after `seconds`. Requires that this process has one thread.
ChildResult run_child(std::vector<std::string> command, const Variables& variables,
                      const std::filesystem::path& directory, unsigned seconds);

}  // namespace bench
