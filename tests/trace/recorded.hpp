#pragma once

#include <filesystem>
#include <functional>
#include <vector>
#include <yoke/yoke.hpp>

#include "analysis/trace/reader.hpp"
#include "tests/support/environment.hpp"

namespace test {

/// The trace of a program that has run.
class Recorded {
 public:
  Recorded(yoke::Config config, const std::function<void(yoke::Runtime&)>& program) {
    config.trace = path();
    {
      yoke::Runtime rt(config);
      program(rt);
    }
    trace_ = yoke::trace::read_trace(path());
  }

  [[nodiscard]] std::filesystem::path path() const { return directory_.path() / "trace.json"; }
  [[nodiscard]] const yoke::trace::Trace& trace() const { return trace_; }

  [[nodiscard]] std::vector<const yoke::trace::Task*> user_tasks() const {
    std::vector<const yoke::trace::Task*> all;
    for (const yoke::trace::Task& task : trace_.tasks) {
      if (task.role == yoke::trace::Role::codelet) all.push_back(&task);
    }
    return all;
  }

 private:
  TemporaryDirectory directory_;
  yoke::trace::Trace trace_;
};

/// A short run on two cores and two simulated GPUs, with an eviction and a failed task.
inline std::filesystem::path sample_trace() { return DATA_PATH "/../trace/sample.json"; }

}  // namespace test
