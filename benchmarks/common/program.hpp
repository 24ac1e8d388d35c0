// What every measuring program shares: jobs on the command line, figures, and a verdict.
#pragma once

#include <cstddef>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

namespace bench {

struct Argument {
  const char* name;
  std::size_t fallback;
  std::size_t least = 1;
  std::size_t most = 1'000'000'000;
};

using Values = std::vector<std::size_t>;
using Samples = std::vector<double>;

struct Job {
  const char* name;
  std::vector<Argument> arguments;
  std::function<void(const Values&)> run;  ///< Gets a value for each argument.
};

/// Thrown by a job that this build of a peer cannot do.
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Runs `PROGRAM JOB [NUMBER...]`, and returns the exit status: 0 if the job found its results
/// right or was Unsupported, 1 if not or on an error, and 2 for a bad command line or a
/// std::invalid_argument.
int run_program(int argc, char** argv, const std::vector<Job>& jobs);

/// Prints `figure: sample...`, which is what `compare` reads.
void report(const std::string& figure, const Samples& samples);

/// For a library's call that gives zero on success.
template <class Status>
void check(Status status, const char* call) {
  if (status != Status{}) {
    throw std::runtime_error(std::string(call) + " gave status " + std::to_string(status));
  }
}

/// Unless `right`, ends the job with the verdict that `what` is wrong.
void check_result(bool right, const char* what);

}  // namespace bench
