#include "benchmarks/driver/plan.hpp"

#include <sstream>
#include <utility>

namespace bench {

Run run_of(const std::string& command, Needs needs, Variables variables) {
  Run run{.program = {}, .arguments = {}, .needs = needs, .variables = std::move(variables)};
  std::istringstream words(command);
  words >> run.program;
  for (std::string word; words >> word;) run.arguments.push_back(word);
  return run;
}

}  // namespace bench
