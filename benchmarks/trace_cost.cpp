// What tracing adds to an empty CPU task: while the program runs, and when the file is written.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <filesystem>
#include <iomanip>
#include <iostream>
#include <string>
#include <vector>
#include <yoke/yoke.hpp>

namespace {

using Clock = std::chrono::steady_clock;
using Out = yoke::Scalar<int>;
using In = yoke::Scalar<const int>;

constexpr std::size_t kTasks = 400000;
constexpr std::size_t kWidth = 64;
constexpr int kRepeats = 9;

enum class Pattern { wide, chain, stencil };

struct Cost {
  double running_ns;
  double stopping_ns;
};

Cost run(Pattern pattern, const std::string& trace) {
  const auto one = yoke::Codelet<Out>("trace_cost").cpu([](Out) {});
  const auto four = yoke::Codelet<Out, In, In, In>("trace_cost").cpu([](Out, In, In, In) {});
  Clock::time_point start;
  Clock::time_point end;
  {
    yoke::Runtime rt({.gpus = 0, .trace = trace});
    std::array<int, 2 * kWidth> cells{};
    std::vector<yoke::Data<Out>> data;
    data.reserve(cells.size());
    for (int& cell : cells) data.push_back(rt.manage(Out{&cell}));
    start = Clock::now();
    for (std::size_t i = 0; i < kTasks; ++i) {
      const auto previous = [&](std::size_t shift) -> const yoke::Data<Out>& {
        return data[(i / kWidth + 1) % 2 * kWidth + (i + shift) % kWidth];
      };
      if (pattern == Pattern::stencil) {
        rt.submit(four, data[i % data.size()], previous(kWidth - 1), previous(0), previous(1));
      } else {
        rt.submit(one, data[pattern == Pattern::wide ? i % data.size() : 0]);
      }
    }
    rt.wait(yoke::in_place);
    end = Clock::now();
  }
  const auto each = [](Clock::duration all) {
    return std::chrono::duration<double, std::nano>(all).count() / kTasks;
  };
  return {each(end - start), each(Clock::now() - end)};
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

void compare(const char* name, Pattern pattern, const std::filesystem::path& directory) {
  std::vector<double> off;
  std::vector<double> on;
  std::vector<double> writing;
  std::uintmax_t bytes = 0;
  for (int repeat = 0; repeat < kRepeats; ++repeat) {
    off.push_back(run(pattern, "").running_ns);
    const std::filesystem::path trace = directory / (name + std::to_string(repeat));
    const Cost traced = run(pattern, trace);
    on.push_back(traced.running_ns);
    writing.push_back(traced.stopping_ns);
    bytes = std::filesystem::file_size(trace);
    std::filesystem::remove(trace);
  }
  std::cout << std::fixed << std::setprecision(0) << name << ": " << median(off)
            << " ns a task, traced " << median(on) << ", which adds " << median(on) - median(off)
            << "; writing the file takes " << median(writing) << " ns and " << bytes / kTasks
            << " bytes a task" << '\n';
}

}  // namespace

int main() try {
  const std::filesystem::path directory =
      std::filesystem::temp_directory_path() / ("yoke-trace-cost-" + std::to_string(::getpid()));
  std::filesystem::create_directory(directory);
  compare("wide", Pattern::wide, directory);
  compare("chain", Pattern::chain, directory);
  compare("stencil", Pattern::stencil, directory);
  std::filesystem::remove(directory);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
