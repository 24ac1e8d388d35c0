#include "bindings/python/native/session.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <sstream>

#include "bindings/python/native/failures.hpp"
#include "yoke/task_group.hpp"

namespace yoke::python {
namespace {

void call_on_worker_start(Config& config, nb::handle hook) {
  config.on_worker_start = [kept = std::make_shared<Reference>(hook)](const Worker& /*worker*/) {
    const WithGil gil;
    try {
      kept->get()();
    } catch (const nb::python_error& error) {
      throw BodyFailure(error);
    }
  };
}

void start(Session* session, const Config& config) {
  const WithoutGil released;
  // `submit` holds the GIL, so it must not wait for the tasks that need that.
  (new (session) Session(config))->port().leave_window_to_caller();
}

/// Throws the earliest failure that the program has not had yet, if there is any.
void throw_new_failure(const Session& session) {
  while (true) {
    try {
      session.port().throw_failure();
      return;
    } catch (const Error&) {
      if (!was_raised(std::current_exception())) throw;
    }
  }
}

nb::tuple describe_stats(const Session& session) {
  Stats stats;
  wait_without_gil([&] { stats = session.port().stats(); });
  nb::list work;
  for (const Stats::Work& w : stats.work) {
    work.append(nb::make_tuple(w.codelet, w.device, w.tasks, w.timed_tasks, w.busy_seconds,
                               w.model_error, w.graph_tasks, w.replayed_tasks));
  }
  nb::list links;
  for (const Stats::Link& link : stats.links) {
    links.append(nb::make_tuple(link.from, link.to, link.copies, link.bytes));
  }
  nb::list gpus;
  for (const Stats::GpuMemory& gpu : stats.gpus) {
    gpus.append(nb::make_tuple(gpu.device, gpu.evictions, gpu.peak_bytes));
  }
  std::ostringstream text;
  text << stats;
  return nb::make_tuple(work, links, gpus, text.str());
}

nb::object describe_this_worker() {
  const Worker* const worker = this_worker();
  if (worker == nullptr) return nb::none();
  return nb::make_tuple(worker->kind == On::gpu, worker->index, worker->name);
}

template <class Target>
void wait_for(Target& target, bool stays_in_place) {
  wait_without_gil([&] { stays_in_place ? target.wait(in_place) : target.wait(); });
}

void bind_config(nb::module_& module) {
  nb::class_<Config>(module, "Config")
      // Python has no OpenCL bodies.
      .def("__init__", [](Config* place) { new (place) Config{.opencl = 0}; })
      .def_rw("cpus", &Config::cpus)
      .def_rw("gpus", &Config::gpus)
      .def_rw("policy", &Config::policy)
      .def_rw("sampling_dir", &Config::sampling_dir)
      .def_rw("calibrate", &Config::calibrate)
      .def_rw("sim_gpus", &Config::sim_gpus)
      .def_rw("gpu_memory", &Config::gpu_memory)
      .def_rw("trace", &Config::trace)
      .def_rw("stats", &Config::stats)
      .def_rw("energy_weight", &Config::energy_weight)
      .def_rw("check", &Config::check)
      .def_rw("host_memory", &Config::host_memory)
      .def_rw("spill_dir", &Config::spill_dir)
      .def_rw("replay", &Config::replay)
      .def("call_on_worker_start", call_on_worker_start);
}

}  // namespace

void bind_session(nb::module_& module) {
  bind_config(module);
  nb::class_<Session>(module, "Session")
      .def("__init__", start)
      .def("cpus", [](const Session& s) { return s.port().cpus(); })
      .def("gpus", [](const Session& s) { return s.port().gpus(); })
      .def("has_simulated_gpus", [](const Session& s) { return s.port().has_simulated_gpus(); })
      .def("is_inside", [](const Session& s) { return s.port().is_inside(); })
      .def("is_held_up_by_caller", [](const Session& s) { return s.port().stuck().tasks; })
      .def("wait", [](const Session& s, bool stays) { wait_for(s.port(), stays); })
      .def("trim", [](const Session& s) { wait_without_gil([&] { s.port().trim(); }); })
      .def("stats", describe_stats)
      .def("trace_file", [](const Session& s) { return nb::bytes(s.port().trace_file().c_str()); })
      .def("interrupt", [](Session& s) { s.is_interrupted.store(true); })
      .def("finish_tasks",
           [](const Session& s) { wait_without_gil([&] { s.port().finish_tasks(); }); })
      .def("raise_new_failure", throw_new_failure)
      .def("shut_down", [](Session& s) {
        s.is_shut_down = true;
        const WithoutGil released;
        s.port().shut_down();
      });
  nb::class_<TaskGroup>(module, "Group")
      .def("__init__", [](TaskGroup* group, const Session& s) { new (group) TaskGroup(s.port()); })
      .def("wait", wait_for<TaskGroup>)
      .def("cancel", &TaskGroup::cancel);
  module.def("this_worker", describe_this_worker);
  module.def("release_dropped", Reference::release_dropped);
  module.def("note_exit", note_exit);
}

}  // namespace yoke::python
