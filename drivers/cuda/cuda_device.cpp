// One real GPU. Events on its streams tell when operations have ended.
#include <cuda_runtime_api.h>

#include <algorithm>
#include <array>
#include <deque>
#include <utility>

#include "drivers/cuda/cuda_clock.hpp"
#include "drivers/cuda/cuda_driver.hpp"
#include "yoke/error.hpp"

namespace yoke::detail {

struct GpuFactory {
  static std::unique_ptr<Gpu> make(int device, cudaStream_t stream) {
    return std::unique_ptr<Gpu>(new Gpu(device, stream));
  }
};

}  // namespace yoke::detail

namespace yoke::drivers::cuda {
namespace {

class CudaDevice final : public Device {
 public:
  explicit CudaDevice(int ordinal) : ordinal_(ordinal) {
    cudaDeviceProp properties{};
    int least_priority = 0;
    int greatest_priority = 0;
    check(cudaSetDevice(ordinal));
    check(cudaGetDeviceProperties(&properties, ordinal));
    check(cudaDeviceGetStreamPriorityRange(&least_priority, &greatest_priority));
    info_ = {"cuda", properties.name, properties.totalGlobalMem, false, ordinal};
    max_pitch_ = properties.memPitch;
    for (Stream s = 0; s < kStreams && fault_.empty(); ++s) {
      const int priority = s == kUrgentStream ? greatest_priority : least_priority;
      check(cudaStreamCreateWithPriority(&queues_[s].stream, cudaStreamNonBlocking, priority));
      queues_[s].gpu = detail::GpuFactory::make(ordinal, queues_[s].stream);
    }
  }
  CudaDevice(const CudaDevice&) = delete;
  CudaDevice& operator=(const CudaDevice&) = delete;
  ~CudaDevice() override { detach(); }

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }
  [[nodiscard]] const std::string& fault() const override { return fault_; }

  void attach(std::function<void()> /*on_completion*/) override { check(cudaSetDevice(ordinal_)); }

  void tell_times() override { clock_.emplace(); }

  void detach() override {
    clock_.reset();
    for (Queue& queue : queues_) queue.gpu.reset();
    for (Queue& queue : queues_) {
      if (queue.stream != nullptr) cudaStreamDestroy(std::exchange(queue.stream, nullptr));
    }
    for (auto& spare : spare_events_) {
      for (cudaEvent_t event : std::exchange(spare, {})) cudaEventDestroy(event);
    }
  }

  void* allocate(std::size_t bytes) override {
    // Libraries allocate workspaces, and the driver loads kernels, long after this.
    const std::size_t spare = std::min(std::size_t{512} << 20U, info_.memory_bytes / 20);
    std::size_t free = 0;
    std::size_t total = 0;
    if (!check(cudaMemGetInfo(&free, &total)) || bytes + spare > free) return nullptr;
    void* memory = nullptr;
    const cudaError_t error = cudaMalloc(&memory, bytes);
    if (error != cudaErrorMemoryAllocation) check(error);
    return error == cudaSuccess ? memory : nullptr;
  }

  void deallocate(void* memory) override { check(cudaFree(memory)); }

  void copy(Stream stream, Link /*link*/, std::span<const Transfer> transfers,
            Watch watch) override {
    enqueue(stream, watch, [&](Queue& queue) {
      for (const Transfer& transfer : transfers) {
        if (fault_.empty() && transfer.bytes() > 0) enqueue_copy(transfer, queue.stream);
      }
    });
  }

  void launch(Stream stream, Kernel kernel, Watch watch) override {
    enqueue(stream, watch, [&](Queue& queue) { kernel(queue.gpu.get()); });
  }

  void await(Stream stream, Stream other, Ticket ticket) override {
    mark_newest(queues_[stream]);  // Earlier kernels must not be reported only after this wait.
    Queue& source = queues_[other];
    if (ticket <= source.polled) return;
    cudaEvent_t event = first_mark(source, ticket - source.polled - 1)->end;
    if (fault_.empty()) check(cudaStreamWaitEvent(queues_[stream].stream, event));
    queues_[stream].has_just_waited = true;
  }

  std::optional<Completion> poll(Stream stream) override {
    Queue& queue = queues_[stream];
    const bool is_news = queue.ended == 0;
    if (queue.pending.empty() || (is_news && !query(queue))) return std::nullopt;
    const Operation operation = queue.pending.front();
    Completion completion{std::nullopt, queue.ended_badly};
    float ms = 0;
    if (operation.watch == Watch::timed && !completion.failed &&
        cudaEventElapsedTime(&ms, operation.start, operation.end) == cudaSuccess) {
      completion.elapsed_us = 1000.0 * ms;
    }
    if (clock_ && is_news && !completion.failed) completion.sighting = sight_ended(queue, *clock_);
    for (cudaEvent_t event : {operation.start, operation.end}) {
      if (event != nullptr) spare_events(has_timed_events(operation)).push_back(event);
    }
    queue.pending.pop_front();
    --queue.ended;
    ++queue.polled;
    return completion;
  }

 private:
  struct Operation {
    Watch watch = Watch::exactly;
    cudaEvent_t start = nullptr;
    cudaEvent_t end = nullptr;      ///< Null if it is not marked, or was marked after a fault.
    bool marked = false;            ///< Otherwise the next mark on the stream stands for its end.
    Clock::time_point marked_at{};  ///< Only with a clock, and if it is loosely watched.
  };

  struct Queue {
    cudaStream_t stream = nullptr;
    std::unique_ptr<Gpu> gpu;
    std::deque<Operation> pending;
    std::size_t ended = 0;  ///< How many of the oldest are known to have ended.
    bool ended_badly = false;
    bool has_just_waited = false;
    Ticket polled = 0;
  };

  bool check(cudaError_t error) {
    if (error != cudaSuccess && fault_.empty()) fault_ = describe_error(error);
    return error == cudaSuccess;
  }

  std::vector<cudaEvent_t>& spare_events(bool timed) { return spare_events_[timed ? 1 : 0]; }

  [[nodiscard]] bool has_timed_events(const Operation& operation) const {
    return clock_ || operation.watch == Watch::timed;
  }

  /// Null after a fault.
  cudaEvent_t record_event(cudaStream_t stream, bool timed) {
    if (!fault_.empty()) return nullptr;
    auto& spare = spare_events(timed);
    if (spare.empty()) {
      cudaEvent_t fresh = nullptr;
      const unsigned flags = timed ? cudaEventDefault : cudaEventDisableTiming;
      if (!check(cudaEventCreateWithFlags(&fresh, flags))) return nullptr;
      spare.push_back(fresh);
    }
    cudaEvent_t event = spare.back();
    if (!check(cudaEventRecord(event, stream))) return nullptr;
    spare.pop_back();
    return event;
  }

  void mark_newest(Queue& queue) {
    if (queue.pending.empty() || queue.pending.back().marked) return;
    Operation& newest = queue.pending.back();
    if (clock_ && newest.watch == Watch::loosely) newest.marked_at = Clock::now();
    newest.end = record_event(queue.stream, has_timed_events(newest));
    newest.marked = true;
  }

  /// The mark that stands for the end of a pending operation, which is made now if there is none.
  std::deque<Operation>::iterator first_mark(Queue& queue, std::size_t index) {
    const auto newest = queue.pending.end() - 1;
    const auto mark = std::ranges::find(queue.pending.begin() + static_cast<std::ptrdiff_t>(index),
                                        newest, true, &Operation::marked);
    if (mark == newest) mark_newest(queue);
    return mark;
  }

  /// Returns whether the oldest operation has ended.
  bool query(Queue& queue) {
    mark_newest(queue);
    const auto mark = first_mark(queue, 0);
    // Without an event, the work that preceded the fault may still be running.
    const cudaError_t status =
        mark->end != nullptr ? cudaEventQuery(mark->end) : cudaStreamQuery(queue.stream);
    if (status == cudaErrorNotReady) return false;
    queue.ended = static_cast<std::size_t>(mark - queue.pending.begin()) + 1;
    queue.ended_badly = !check(status) || mark->end == nullptr;
    return true;
  }

  static std::optional<Sighting> sight_ended(const Queue& queue, CudaClock& clock) {
    const Operation& first = queue.pending.front();
    const Operation& last = queue.pending[queue.ended - 1];
    const auto end = clock.time_of(last.end);
    if (!end) return std::nullopt;
    Sighting sighting{.operations = queue.ended, .end = *end};
    if (first.start != nullptr) sighting.start = clock.time_of(first.start);
    if (last.watch == Watch::loosely) sighting.lag = *end - last.marked_at;
    return sighting;
  }

  template <class Work>
  void enqueue(Stream stream, Watch watch, Work work) {
    Queue& queue = queues_[stream];
    if (watch != Watch::loosely) {
      mark_newest(queue);
      // The call may be long, and would hide the ends of other streams' short kernels.
      if (clock_) {
        for (Queue& other : queues_) mark_newest(other);
      }
    }
    Operation operation{watch};
    // A timed event holds up its stream for 2 us, so a trace has one here only after a wait.
    const bool has_waited = std::exchange(queue.has_just_waited, false);
    if (watch == Watch::timed || (clock_ && has_waited)) {
      operation.start = record_event(queue.stream, true);
    }
    work(queue);
    queue.pending.push_back(operation);
    if (watch != Watch::loosely) mark_newest(queue);
  }

  void enqueue_copy(const Transfer& transfer, cudaStream_t stream) {
    const bool pitched = transfer.rows > 1 && transfer.from.row_pitch <= max_pitch_ &&
                         transfer.to.row_pitch <= max_pitch_;
    const auto whole_rows_apart = [](const Transfer::End& end) {
      return end.plane_pitch % end.row_pitch == 0;
    };
    if (pitched && transfer.planes > 1 && whole_rows_apart(transfer.from) &&
        whole_rows_apart(transfer.to)) {
      const auto pointer = [&](const Transfer::End& end) {
        return cudaPitchedPtr{end.data, end.row_pitch, transfer.row_bytes,
                              end.plane_pitch / end.row_pitch};
      };
      cudaMemcpy3DParms parameters{};
      parameters.srcPtr = pointer(transfer.from);
      parameters.dstPtr = pointer(transfer.to);
      parameters.extent = {transfer.row_bytes, transfer.rows, transfer.planes};
      parameters.kind = cudaMemcpyDefault;
      check(cudaMemcpy3DAsync(&parameters, stream));
      return;
    }
    for (std::size_t z = 0; z < transfer.planes; ++z) {
      if (pitched) {
        check(cudaMemcpy2DAsync(transfer.to.row(0, z), transfer.to.row_pitch,
                                transfer.from.row(0, z), transfer.from.row_pitch,
                                transfer.row_bytes, transfer.rows, cudaMemcpyDefault, stream));
        continue;
      }
      for (std::size_t y = 0; y < transfer.rows; ++y) {
        check(cudaMemcpyAsync(transfer.to.row(y, z), transfer.from.row(y, z), transfer.row_bytes,
                              cudaMemcpyDefault, stream));
      }
    }
  }

  int ordinal_;
  DeviceInfo info_;
  std::size_t max_pitch_ = 0;
  std::string fault_;
  std::array<Queue, kStreams> queues_;
  std::optional<CudaClock> clock_;
  std::array<std::vector<cudaEvent_t>, 2> spare_events_;
};

}  // namespace

std::unique_ptr<Device> open_gpu(int ordinal) {
  auto device = std::make_unique<CudaDevice>(ordinal);
  if (!device->fault().empty()) throw Error(ErrorCode::device_failed, device->fault());
  return device;
}

}  // namespace yoke::drivers::cuda
