#include "tests/support/sketch.hpp"

#include <algorithm>

namespace test {

Sketch::Sketch(unsigned cpus, unsigned gpus) {
  trace_.setup.program = "sketch";
  trace_.setup.policy = "history";
  trace_.setup.cpus = cpus;
  for (unsigned i = 0; i < gpus; ++i) {
    trace::Gpu& gpu = trace_.setup.gpus.emplace_back();
    gpu.kind = "cuda";
    gpu.name = gpu.kind + std::to_string(i);
    gpu.memory_bytes = gpu.budget_bytes = std::size_t{16} << 30U;
  }
  trace_.usage.resize(gpus);
}

trace::Task& Sketch::run(const std::string& codelet, unsigned track, trace::Interval time,
                         const Uses& uses) {
  trace::Task& task = pass(trace::Role::codelet, time, uses);
  task.shape = shape_of(codelet);
  task.track = track;
  task.may_use_cpu = trace_.tracks().is_core(track);
  task.may_use_gpu = !task.may_use_cpu;
  if (task.may_use_gpu) task.issue.call = {time.start, time.start};
  return task;
}

trace::Task& Sketch::run_either(const std::string& codelet, unsigned track, trace::Interval time,
                                const Uses& uses) {
  trace::Task& task = run(codelet, track, time, uses);
  task.may_use_cpu = task.may_use_gpu = true;
  return task;
}

trace::Task& Sketch::pass(trace::Role role, trace::Interval time, const Uses& uses) {
  for (const trace::Use& use : uses) make_data(use.data);
  trace::Task task;
  task.role = role;
  task.submitted = now_;
  task.run = time;
  trace_.add(task, uses);
  return trace_.tasks.back();
}

trace::Copy& Sketch::copy(unsigned track, trace::DataId data, std::size_t bytes,
                          trace::Interval time) {
  make_data(data);
  return trace_.copies.emplace_back(
      trace::Copy{data, track, yoke::drivers::Link::pinned, bytes, time, {}});
}

trace::Wait& Sketch::wait_until(double end, trace::WaitKind kind) {
  return trace_.waits.emplace_back(trace::Wait{kind, 0, 0, {std::exchange(now_, end), end}});
}

void Sketch::know(const std::string& codelet, unsigned hardware, double us) {
  const unsigned number = shape_of(codelet);
  trace::Shape& shape = trace_.shapes[number];
  shape.before[hardware] = shape.after[hardware] = {us, true, true};
}

trace::Trace& Sketch::finished() {
  std::ranges::sort(trace_.copies, {}, [](const trace::Copy& copy) { return copy.run.start; });
  trace_.link();
  return trace_;
}

unsigned Sketch::shape_of(const std::string& codelet) {
  const auto [entry, is_new] = shapes_.try_emplace(codelet, trace_.shapes.size());
  if (is_new) {
    const std::vector<trace::Knowledge> unknown(1 + trace_.setup.gpus.size());
    trace_.shapes.push_back({codelet, "", "64x64", unknown, unknown});
  }
  return entry->second;
}

void Sketch::make_data(trace::DataId data) {
  trace_.data.resize(std::max<std::size_t>(trace_.data.size(), data));
}

}  // namespace test
