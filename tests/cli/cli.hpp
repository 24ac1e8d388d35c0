#pragma once

#include <gmock/gmock.h>

#include <map>
#include <string>
#include <vector>

#include "tools/subprocess.hpp"

namespace test {

using Variables = std::map<std::string, std::string>;

/// Runs a command that must succeed, and gives its output.
inline std::string output_of(const std::vector<std::string>& command,
                             const Variables& variables = {}) {
  const auto [failure, warnings, output] = yoke::tool::run_process(command, variables);
  EXPECT_EQ(failure, "") << output;
  return output;
}

/// Runs a command that must exit with `status`, and gives its output.
inline std::string complaint_of(const std::vector<std::string>& command, int status,
                                const Variables& variables = {}) {
  const auto [failure, warnings, output] = yoke::tool::run_process(command, variables);
  EXPECT_EQ(failure, "exited with status " + std::to_string(status)) << output;
  return output;
}

template <class... Parts>
auto Mentions(const Parts&... parts) {  // NOLINT(readability-identifier-naming)
  return testing::AllOf(testing::HasSubstr(parts)...);
}

}  // namespace test
