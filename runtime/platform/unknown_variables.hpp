// Environment variables that look like settings and are not.
#pragma once

#include <string>
#include <vector>

namespace yoke::runtime {

struct UnknownVariable {
  std::string name;    ///< Printable.
  std::string advice;  ///< The nearest setting, or else all of them.

  [[nodiscard]] std::string warning() const { return name + " is not a setting; " + advice; }
};

/// The variables that start with YOKE_ (in any case), are not blank and are not settings.
std::vector<UnknownVariable> unknown_variables();

/// Warns of each once in a process.
void warn_of_unknown_variables();

}  // namespace yoke::runtime
