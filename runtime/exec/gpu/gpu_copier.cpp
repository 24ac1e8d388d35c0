#include "runtime/exec/gpu/gpu_copier.hpp"

#include <fmt/format.h>

#include <utility>

#include "runtime/data/describe_task.hpp"
#include "runtime/platform/tuning.hpp"

namespace yoke::runtime {

void GpuCopier::start(Handle& handle, const CopyOrder& order) {
  const std::string refusal = try_to_start(handle, order);
  if (refusal.empty()) return;
  throw Error(ErrorCode::task_failed,
              fmt::format("the copy of data ({}) from {} to {} was refused: {}",
                          handle.datum.layout().describe(), machine_.device_name(order.from),
                          machine_.device_name(order.to), refusal));
}

std::string GpuCopier::destination_of(const TaskSlot& task) const {
  return describe_place(machine_.device_name(task.node),
                        task.model->choose_variant(machine_.workers.hardware_of(task.node), false));
}

std::string GpuCopier::try_to_start(Handle& handle, const CopyOrder& order) {
  const std::size_t bytes = handle.datum.layout().bytes();
  perf::LinkModel& link = link_for(order.stream, handle);
  Sample sample;
  // Copies in several pieces or from a peer run at speeds of their own, and would spoil the model.
  const bool informative = order.link != drivers::Link::peer && order.transfers.size() == 1 &&
                           order.transfers[0].rows == 1;
  if (perf::Estimate* const estimate = informative ? link.informed_by(bytes) : nullptr) {
    if (estimate->begun() < perf::Series::kWindow || ++copies_ % tuning::kCopyTimingPeriod == 0) {
      sample = {estimate, estimate->begin()};
    }
  }
  std::string refusal;
  const trace::Call call = tracer_.call([&] {
    refusal =
        device_.copy(order.stream, order.link, {order.transfers.begin(), order.transfers.end()},
                     sample.estimate != nullptr ? drivers::Watch::timed : drivers::Watch::exactly);
  });
  if (refusal.empty()) {
    traffic_[order.from].copies += 1;
    traffic_[order.from].bytes += bytes;
  } else {
    std::exchange(sample, {}).abandon();
    handle.datum.cancel_copy(order.to, streams_.next_fence(order.stream));
  }
  streams_.add(
      order.stream,
      {nullptr, handle.whole.keep(handle), {sample}, link.predict_us(bytes), call, order.link});
  return refusal;
}

void GpuCopier::count(GpuCounters& counters) const {
  for (const Flow& flow : traffic_)
    counters.received.push_back({flow.copies.get(), flow.bytes.get()});
  counters.sent_home = std::exchange(counters.received[node_], {});
}

void GpuCopier::spill(Handle& handle) {
  if (!device_.info().simulated) handle.datum.pin_on_host();
  handle.datum.allocate_on_host();
  if (const auto order = handle.datum.spill(mover())) start(handle, *order);
}

void GpuCopier::record(Stream stream, const Operation& copy, double us) {
  link_for(stream, *copy.copied)
      .record(copy.copied->datum.layout().bytes(), us, copy.reading.sample.cold);
}

void GpuCopier::consider_write_back(const TaskSlot& task) {
  for (const Operand& operand : task.operands) {
    Handle& handle = *handle_of(operand);
    if (operand.need.writes && handle.datum.worth_writing_back()) {
      results_.push_back(handle.whole.keep(handle));
    }
  }
}

bool GpuCopier::write_back() {
  // One copy behind the running one keeps the link busy, and delays a real fetch very little.
  if (results_.empty() || streams_.pending(drivers::kDownloadStream) >= 2) return false;
  Handle& handle = *results_.front();
  if (results_.size() <= tuning::kMostWriteBacksPutOff &&
      streams_.pending(drivers::kUploadStream) > 0 && handle.datum.has_uses_to_come()) {
    return false;
  }
  const Datum::Progress progress = handle.datum.write_back(mover());
  if (progress.obstacle) return false;
  // If it is refused, whoever needs the data tries again.
  if (progress.copy) try_to_start(handle, *progress.copy);
  results_.pop_front();
  return true;
}

}  // namespace yoke::runtime
