#include "analysis/simulation/simulator.hpp"

#include <stdexcept>

#include "analysis/simulation/virtual_cores.hpp"
#include "analysis/simulation/virtual_gpu.hpp"
#include "analysis/simulation/virtual_program.hpp"
#include "runtime/exec/worker_team.hpp"

namespace yoke::simulation {
namespace {

using trace::Interval;

/// `tasks` run from submission to end.
RunTime run_time_of(std::vector<Interval> tasks, const std::vector<Interval>& copies) {
  if (tasks.empty()) return {};
  const double start = std::ranges::min(tasks, {}, &Interval::start).start;
  tasks.insert(tasks.end(), copies.begin(), copies.end());
  std::ranges::sort(tasks, {}, &Interval::start);
  double covered_until = start;
  double active_us = 0;
  for (const Interval& pending : tasks) {
    active_us += std::max(0.0, pending.end - std::max(pending.start, covered_until));
    covered_until = std::max(covered_until, pending.end);
  }
  return {covered_until - start, active_us};
}

runtime::Settings settings_for(const Stage& stage, const std::filesystem::path& own_trace) {
  runtime::Settings settings;
  settings.policy = stage.scenario.policy;
  settings.calibrate = stage.recording.trace.setup.calibrating;
  settings.trace = own_trace;
  settings.trace_source = "--output";
  settings.stats = true;  // Timing is free here.
  return settings;
}

runtime::Machine build_machine(Stage& stage, const std::vector<trace::Gpu>& gpus) {
  runtime::Machine machine;
  machine.cores.model = stage.recording.trace.setup.cpu_model;
  machine.workers.cpus = stage.scenario.cpus;
  machine.routes = runtime::Routes(stage.scenario.gpus);
  machine.hardware.push_back({"cpu", ""});
  for (unsigned i = 0; i < gpus.size(); ++i) {
    const trace::Gpu& gpu = gpus[i];
    machine.gpus.push_back(std::make_unique<VirtualGpu>(stage, i, gpu));
    machine.enlist_gpu(gpu.hardware, gpu.budget_bytes);
    while (machine.hardware.size() <= gpu.hardware) {
      machine.hardware.push_back({gpu.kind, std::to_string(machine.hardware.size())});
    }
    for (const unsigned peer : gpu.peers) machine.routes.connect(1 + peer, 1 + i, 0);
  }
  if (machine.workers.count() == 0) throw std::runtime_error("the machine has no CPU and no GPU");
  return machine;
}

/// The bus model starts as it did in the recorded run.
std::unique_ptr<runtime::Models> build_models(const runtime::Machine& machine,
                                              const std::vector<trace::Gpu>& gpus, double speed) {
  auto models = std::make_unique<runtime::Models>(machine, "");
  for (unsigned i = 0; i < gpus.size(); ++i) {
    for (const bool to_gpu : {true, false}) {
      for (const bool pinned : {true, false}) {
        const trace::LinkSpeed known = (to_gpu ? gpus[i].upload : gpus[i].download)[pinned ? 0 : 1];
        models->link(1 + i, to_gpu, pinned)
            .seed({{1, {known.latency_us}}, {1, {known.us_per_mb / speed}}});
      }
    }
  }
  return models;
}

/// One run of the engine, with no thread.
class Replay {
 public:
  Replay(const Recording& recording, const Scenario& scenario,
         const std::filesystem::path& own_trace)
      : stage_{recording,
               scenario,
               {std::vector<Logbook::Times>(recording.trace.tasks.size()), {}}},
        gpus_(gpus_of(scenario, recording.trace.setup)),
        settings_(settings_for(stage_, own_trace)),
        machine_(build_machine(stage_, gpus_)),
        models_(build_models(machine_, gpus_, scenario.link_speed)),
        instruments_(settings_, machine_, *models_, recording.trace.setup.program),
        worker_free_at_(gpus_.size()) {
    stage_.timebase = &instruments_.timebase();
  }

  Outcome run() {
    for (Stamp now = 0; now != kNever; now = next_event(now)) {
      if (now >= kEndOfTime) throw std::runtime_error("the simulated run would take decades");
      stage_.timebase->set(now);
      while (let_all_act(now)) {
      }
    }
    Outcome outcome{simulated_time(),
                    workers_.stats(),
                    stand_ins_.untimed(false),
                    stand_ins_.untimed(true),
                    {}};
    instruments_.finish_trace(graph_.submit_lock(), outcome.stats);
    if (instruments_.recorder() != nullptr) outcome.trace = instruments_.recorder()->path();
    return outcome;
  }

 private:
  std::unique_ptr<runtime::Cores> make_cores(runtime::Dispatcher& dispatcher) {
    auto cores = std::make_unique<VirtualCores>(stage_, dispatcher, failures_, instruments_);
    cores_ = cores.get();
    return cores;
  }

  VirtualGpu& device(unsigned gpu) { return static_cast<VirtualGpu&>(*machine_.gpus[gpu]); }

  bool let_all_act(Stamp now) {
    bool any = cores_->act();
    for (unsigned gpu = 0; gpu < gpus_.size(); ++gpu) {
      device(gpu).advance_to(now);
      any = let_worker_act(gpu, now) || any;
    }
    if (now >= next_tick_) {
      next_tick_ = now + std::chrono::nanoseconds(sched::kThrottlePatience).count();
      workers_.dispatcher().throttle().tick();
      any = true;
    }
    any = ranks_.act() || any;
    return program_.act() || any;
  }

  bool let_worker_act(unsigned gpu, Stamp now) {
    runtime::GpuWorker& worker = workers_.gpu(gpu);
    Stamp& free_at = worker_free_at_[gpu];
    if (free_at > now) return false;
    const bool asleep = std::chrono::nanoseconds(now - free_at) > Idler::kLookTime;
    if (worker.take_wake() && asleep) {
      free_at = later(now, stage_.recording.overheads.core_wake);
      return false;
    }
    // A call to the device moves the clock, which is the worker's own until it is set back.
    bool any = false;
    while (stage_.timebase->now() == now && worker.step()) any = true;
    any = any || stage_.timebase->now() > now;
    if (any) free_at = stage_.timebase->now();
    stage_.timebase->set(now);
    return any;
  }

  Stamp next_event(Stamp now) {
    Stamp next = std::min({program_.next_event(), cores_->next_event(), ranks_.next_event()});
    if (workers_.dispatcher().throttle().holds_any()) next = std::min(next, next_tick_);
    for (unsigned gpu = 0; gpu < gpus_.size(); ++gpu) {
      next = std::min(next, device(gpu).next_event());
      if (worker_free_at_[gpu] > now) next = std::min(next, worker_free_at_[gpu]);
    }
    return next;
  }

  RunTime simulated_time() {
    const auto interval_of = [&](const Logbook::Times& times) {
      return Interval{stage_.timebase->us(times.submitted), stage_.timebase->us(times.end)};
    };
    bool complete = program_.is_done();
    std::vector<Interval> tasks;
    for (std::size_t i = 0; i < stage_.logbook.tasks.size(); ++i) {
      if (!stage_.recording.trace.tasks[i].track) continue;
      complete = complete && stage_.logbook.tasks[i].end != kNever;
      tasks.push_back(interval_of(stage_.logbook.tasks[i]));
    }
    if (!complete) {
      throw std::runtime_error(
          "the replay came to a stop with tasks left: the trace's tasks, guards and waits do not "
          "fit together");
    }
    std::vector<Interval> copies(stage_.logbook.copies.size());
    std::ranges::transform(stage_.logbook.copies, copies.begin(), interval_of);
    return run_time_of(std::move(tasks), copies);
  }

  Stage stage_;
  const std::vector<trace::Gpu> gpus_;
  const runtime::Settings settings_;
  const runtime::Machine machine_;
  std::unique_ptr<runtime::Models> models_;
  runtime::Instruments instruments_;
  runtime::FailureLog failures_;
  StandIns stand_ins_{stage_, machine_};
  runtime::Graph graph_;
  VirtualCores* cores_ = nullptr;
  runtime::WorkerTeam workers_{
      settings_,
      machine_,
      graph_,
      *models_,
      failures_,
      instruments_,
      [this](runtime::Dispatcher& dispatcher) { return make_cores(dispatcher); }};
  const runtime::Submission::Services engine_{
      machine_, *models_, failures_, graph_, workers_.dispatcher(), instruments_.recorder()};
  VirtualRanks ranks_{stage_, engine_};
  VirtualCalls calls_{stage_, engine_, stand_ins_, ranks_};
  VirtualProgram program_{stage_, calls_};
  std::vector<Stamp> worker_free_at_;  ///< By GPU: the end of its worker's last work.
  Stamp next_tick_ = 0;                ///< Of the throttle.
};

}  // namespace

RunTime recorded_time(const trace::Trace& trace) {
  std::vector<Interval> tasks;
  for (const trace::Task& task : trace.tasks) {
    if (task.track) tasks.push_back({task.submitted, task.run.end});
  }
  std::vector<Interval> copies(trace.copies.size());
  std::ranges::transform(trace.copies, copies.begin(), &trace::Copy::run);
  return run_time_of(std::move(tasks), copies);
}

Simulator::Simulator(const trace::Trace& trace) : recording_(std::make_unique<Recording>(trace)) {}

Simulator::~Simulator() = default;

Outcome Simulator::run(const Scenario& scenario, const std::filesystem::path& own_trace) const {
  return Replay(*recording_, scenario, own_trace).run();
}

}  // namespace yoke::simulation
