#pragma once

#include <string>

#include "tools/subprocess.hpp"

namespace test {

/// Whether a program of this name is on the path and can tell its version.
inline bool is_installed(const std::string& program, const std::string& version_option = "-V") {
  return yoke::tool::run_process({"env", program, version_option}, {}).failure.empty();
}

}  // namespace test
