#include "runtime/engine/gpu_copier.hpp"

namespace yoke::runtime {

void GpuCopier::start(Handle& handle, const CopyOrder& order) {
  constexpr unsigned kSettledPeriod = 61;
  const std::size_t bytes = order.transfer.bytes();
  perf::LinkModel& link = link_for(order.stream, handle);
  Sample sample;
  // Strided copies run at a speed of their own, and would spoil the model.
  const bool informative = bytes > 0 && order.transfer.rows == 1;
  if (perf::Estimate* const estimate = informative ? link.informed_by(bytes) : nullptr) {
    if (estimate->begun() < perf::Series::kWindow || ++copies_ % kSettledPeriod == 0) {
      sample = {estimate, estimate->begin()};
    }
  }
  device_.copy(order.stream, order.transfer,
               sample.estimate != nullptr ? drivers::Watch::timed : drivers::Watch::exactly);
  streams_.add(order.stream, {nullptr, handle.self, sample, link.predict_us(bytes)});
}

void GpuCopier::record(Stream stream, const Operation& copy, double us) {
  link_for(stream, *copy.copied).record(copy.copied->datum.layout().bytes(), us, copy.sample.cold);
}

void GpuCopier::consider_write_back(const TaskSlot& task) {
  for (const auto& [handle, need] : task.operands) {
    if (need.writes && handle->datum.worth_writing_back()) results_.push_back(handle->self);
  }
}

bool GpuCopier::write_back() {
  // One copy behind the running one keeps the link busy, and delays a real fetch very little.
  if (results_.empty() || streams_.pending(drivers::kDownloadStream) >= 2) return false;
  Handle& handle = *results_.front();
  const Datum::Progress progress = handle.datum.write_back(mover());
  if (progress.obstacle) return false;
  if (progress.copy) start(handle, *progress.copy);
  results_.pop_front();
  return true;
}

}  // namespace yoke::runtime
