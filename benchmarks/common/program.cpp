#include "benchmarks/common/program.hpp"

#include <algorithm>
#include <charconv>
#include <iostream>
#include <new>
#include <stdexcept>

namespace bench {
namespace {

struct WrongResult : std::runtime_error {
  using std::runtime_error::runtime_error;
};

std::size_t value_of(const Argument& argument, const std::string& word) {
  std::size_t value = 0;
  const char* const last = word.data() + word.size();
  const auto [end, error] = std::from_chars(word.data(), last, value);
  if (error != std::errc() || end != last || value < argument.least || value > argument.most) {
    throw std::invalid_argument(std::string(argument.name) + " must be a whole number from " +
                                std::to_string(argument.least) + " to " +
                                std::to_string(argument.most));
  }
  return value;
}

void run_job(const std::vector<std::string>& words, const std::vector<Job>& jobs) {
  if (words.empty()) throw std::invalid_argument("name a job");
  const auto job = std::ranges::find(jobs, words[0], &Job::name);
  if (job == jobs.end()) throw std::invalid_argument("there is no job called " + words[0]);
  if (words.size() > job->arguments.size() + 1) throw std::invalid_argument("too many arguments");
  Values values;
  for (const Argument& argument : job->arguments) {
    const std::size_t word = values.size() + 1;
    values.push_back(word < words.size() ? value_of(argument, words[word]) : argument.fallback);
  }
  job->run(values);
}

void print_usage(const char* program, const std::vector<Job>& jobs) {
  std::cerr << "usage:\n";
  for (const Job& job : jobs) {
    std::cerr << "  " << program << ' ' << job.name;
    for (const Argument& argument : job.arguments) {
      std::cerr << " [" << argument.name << '=' << argument.fallback << ']';
    }
    std::cerr << '\n';
  }
}

}  // namespace

int run_program(int argc, char** argv, const std::vector<Job>& jobs) {
  try {
    run_job({argv + 1, argv + argc}, jobs);
    std::cout << "result: correct\n";
    return 0;
  } catch (const Unsupported& reason) {
    std::cout << "skipped: " << reason.what() << '\n';
    return 0;
  } catch (const WrongResult& error) {
    std::cout << "result: WRONG: " << error.what() << '\n';
  } catch (const std::invalid_argument& error) {
    std::cerr << "error: " << error.what() << '\n';
    print_usage(argv[0], jobs);
    return 2;
  } catch (const std::bad_alloc&) {
    std::cerr << "error: there is not enough memory for this size\n";
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
  }
  return 1;
}

void report(const std::string& figure, const Samples& samples) {
  std::cout << figure << ':';
  for (const double sample : samples) std::cout << ' ' << sample;
  std::cout << '\n' << std::flush;
}

void check_result(bool right, const char* what) {
  if (!right) throw WrongResult(what);
}

}  // namespace bench
