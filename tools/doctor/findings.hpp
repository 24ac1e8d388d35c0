// Judges facts. It looks at nothing else, so tests can make them up.
#pragma once

#include <string>
#include <vector>

#include "tools/doctor/facts.hpp"
#include "tools/doctor/trials.hpp"

namespace yoke::tool::doctor {

enum class Severity {
  ok,
  note,     ///< It may cost speed or a feature, and may be meant.
  problem,  ///< Something fails, or is ignored.
};

struct Finding {
  Severity severity;
  std::string topic;
  std::string text;
  std::string remedy{};  ///< Every note and problem has one.
};

std::vector<Finding> judge(const Facts& facts);
Finding judge(const Trial& trial);

}  // namespace yoke::tool::doctor
