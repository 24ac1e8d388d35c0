#include "runtime/exec/gpu/gpu_state.hpp"

#include <functional>

namespace yoke::runtime {

GpuState::GpuState(const Services& its_services, unsigned index)
    : services(its_services),
      scheduler(services.dispatcher.scheduler()),
      device(*services.machine.gpus[index]),
      id(services.machine.workers.cpus + index),
      node(1 + index),
      info{On::gpu, index, services.machine.gpu_name(index)},
      mailbox(scheduler.mailbox(node)),
      meter(services.instruments, id, services.machine.workers.gpus[index],
            device.info().simulated),
      tracer(services.instruments, id, index),
      streams(device, node),
      copier(services.machine, node, streams, services.models, tracer),
      memory(device, node, services.machine.gpu_budgets[index], copier,
             tracer.on() ? std::function([this] { tracer.note_level(memory); }) : nullptr) {}

void GpuState::report_fault() {
  services.dispatcher.gpu_fault().report_fault(info.name, device.fault(), streams.launched_tasks());
  retired = true;
}

}  // namespace yoke::runtime
