#include "benchmarks/driver/outcome.hpp"

#include <cstdlib>
#include <nlohmann/json.hpp>
#include <sstream>

namespace bench {
namespace {

/// Gives nothing unless `text` is all numbers.
Samples numbers_in(const std::string& text) {
  Samples numbers;
  std::istringstream words(text);
  for (std::string word; words >> word;) {
    char* end = nullptr;
    numbers.push_back(std::strtod(word.c_str(), &end));
    if (*end != '\0') return {};
  }
  return numbers;
}

Outcome failed(const std::string& how, const std::string& output) {
  constexpr std::size_t kMostBytes = 600;
  std::string tail = output.substr(output.size() > kMostBytes ? output.size() - kMostBytes : 0);
  tail.erase(tail.find_last_not_of('\n') + 1);
  return {.failure = tail.empty() ? how : how + '\n' + tail};
}

}  // namespace

Outcome outcome_of_program(const ChildResult& child) {
  Outcome outcome;
  bool correct = false;
  std::istringstream lines(child.output);
  for (std::string line; std::getline(lines, line);) {
    const std::size_t colon = line.find(": ");
    if (colon == std::string::npos) continue;
    const std::string name = line.substr(0, colon);
    const std::string rest = line.substr(colon + 2);
    if (name == "result") {
      correct = rest == "correct";
      if (!correct) return failed("wrong result", line);
    } else if (name == "skipped") {
      outcome.skipped = rest;
    } else if (rest.ends_with(" s")) {  // How an example gives its time.
      for (const double seconds : numbers_in(rest.substr(0, rest.size() - 2))) {
        outcome.figures["ms"].push_back(1e3 * seconds);
      }
    } else if (const Samples samples = numbers_in(rest); !samples.empty()) {
      outcome.figures[name] = samples;
    }
  }
  if (!child.failure.empty()) return failed(child.failure, child.output);
  if (!correct && outcome.skipped.empty()) return failed("did not check its result", child.output);
  return outcome;
}

Outcome outcome_of_replay(const ChildResult& child) try {
  if (!child.failure.empty()) return failed("the simulator " + child.failure, child.output);
  Outcome outcome;
  const auto json = nlohmann::json::parse(child.output);
  for (const auto& replay : json.at("simulated")) {
    outcome.figures[replay.at("policy").get<std::string>()] = {
        replay.at("active_us").get<double>() / 1e3};
  }
  return outcome;
} catch (const nlohmann::json::exception&) {
  return failed("the simulator's output cannot be read", child.output);
}

}  // namespace bench
