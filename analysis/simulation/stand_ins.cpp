#include "analysis/simulation/stand_ins.hpp"

#include <fmt/format.h>

#include <cstring>
#include <stdexcept>

namespace yoke::simulation {
namespace {

using trace::Role;

void report_call(void* last_called, Gpu* /*gpu*/, const detail::Buffer* /*operands*/,
                 const void* task) {
  std::memcpy(last_called, task, sizeof(trace::TaskId));
}

perf::Series series_for(const trace::Knowledge& known, double speed) {
  if (!known.us) return {};
  const std::size_t samples = known.trusted ? perf::Series::kWindow : 1;
  return {samples, std::vector(samples, *known.us / speed), !known.warm};
}

}  // namespace

StandIns::StandIns(Stage& stage, const runtime::Machine& machine)
    : stage_(stage), machine_(machine) {
  for (unsigned shape = 0; shape < stage.recording.trace.shapes.size(); ++shape) add_shape(shape);
}

StandIns::~StandIns() {
  for (const auto& root : roots_) root->whole.let_go();
}

void StandIns::add_shape(unsigned index) {
  const trace::Shape& shape = stage_.recording.trace.shapes[index];
  const auto is_timed = [&](unsigned hardware) {
    return stage_.recording.tasks.typical(index, hardware, stage_.scenario).has_value();
  };
  const runtime::Devices timed{is_timed(0), is_timed(1)};
  std::vector<unsigned> variants(machine_.hardware.size(), timed.gpu ? 1 : 0);
  variants[perf::kCpuHardware] = timed.cpu ? 1 : 0;
  auto model = std::make_unique<perf::ShapeModel>(variants);
  for (unsigned hardware = 0; hardware < std::min(variants.size(), shape.before.size());
       ++hardware) {
    for (perf::Estimate& estimate : model->variants(hardware)) {
      estimate.seed(series_for(shape.before[hardware], speed_of(hardware, stage_.scenario)));
    }
  }

  const runtime::CodeletKind fresh{shape.codelet, shape.signature, 1, 1, kinds_.size()};
  auto codelet = std::make_shared<detail::CodeletState>();
  codelet->kind = &kinds_.try_emplace({shape.codelet, shape.signature}, fresh).first->second;
  codelet->cpu.push_back({{std::shared_ptr<void>(), &stage_.last_called}, report_call});
  shapes_.push_back({std::move(codelet), std::move(model), timed});
}

void StandIns::add_data(const trace::Data& data) {
  if (data.whole != 0) {
    handles_.push_back(&parts_.emplace_back(*handles_[data.whole - 1], data.box));
    return;
  }
  const auto gpus = static_cast<unsigned>(machine_.gpus.size());
  const runtime::Home home{std::min(data.home, gpus), data.borrowed || data.home != 0, data.pinned,
                           true};
  const runtime::DataLayout layout({data.arrays, {}, data.arrays.size() != 1});
  runtime::Handle& root = runtime::Whole::make(nullptr, home.borrowed ? layout : layout.packed(),
                                               home, machine_.routes);
  roots_.push_back(root.whole.keep(root));
  handles_.push_back(&root);
  if (data.pool == 0) return;
  std::shared_ptr<runtime::LanePool>& pool = pools_[data.pool];
  if (!pool) pool = std::make_shared<runtime::LanePool>();
  root.turnstile.pool = pool;
}

runtime::Devices StandIns::devices_for(const trace::Task& task) {
  const ShapeStandIn& shape = shapes_[task.shape];
  const runtime::CodeletKind& kind = *shape.codelet->kind;
  const bool on_cpu = task.may_use_cpu && machine_.workers.cpus > 0;
  const bool on_gpu = task.may_use_gpu && !machine_.gpus.empty();
  if (!on_cpu && !on_gpu) {
    throw std::runtime_error(
        fmt::format("a task of {} can only run on a {}, and the machine has none", kind.describe(),
                    task.may_use_cpu ? "CPU" : "GPU"));
  }
  if (on_cpu && !shape.timed.cpu) untimed_[0].insert(kind.name);
  if (on_gpu && !shape.timed.gpu) untimed_[1].insert(kind.name);
  const runtime::Devices devices{on_cpu && shape.timed.cpu, on_gpu && shape.timed.gpu,
                                 runtime::allowing(task.may_use_cpu, task.may_use_gpu)};
  if (devices.cpu || devices.gpu) return devices;
  throw std::runtime_error(fmt::format(
      "the trace has no time for {} on a {}. Run `yoke calibrate -- PROGRAM` and record again, or "
      "give \"gpu_over_cpu\" in a machine file",
      kind.describe(), on_cpu ? "CPU" : "GPU"));
}

runtime::TaskSlot& StandIns::prepare(runtime::Submission& submission, trace::TaskId id,
                                     std::span<const runtime::TaskRef> after) {
  const trace::Trace& trace = stage_.recording.trace;
  const trace::Task& task = trace.task(id);
  // One that never reached a worker only took its turn.
  const Role role = task.role == Role::codelet && !task.track ? Role::join : task.role;
  uses_.clear();
  for (auto [data, access] : trace.uses(task)) {
    while (handles_.size() < data) add_data(trace.data[handles_.size()]);
    if (role == Role::join && access == detail::Access::commute) access = detail::Access::modify;
    uses_.push_back({handles_[data - 1], access});
  }
  if (role != Role::codelet) return submission.prepare(role, uses_, after);

  const ShapeStandIn& shape = shapes_[task.shape];
  runtime::TaskSlot& slot = submission.prepare_codelet(shape.codelet, *shape.model, uses_,
                                                       devices_for(task), task.priority, after);
  if (slot.failure != nullptr) std::rethrow_exception(slot.failure->error);
  std::memcpy(slot.inline_arguments.data(), &id, sizeof id);
  return slot;
}

}  // namespace yoke::simulation
