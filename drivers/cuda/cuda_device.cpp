// One real GPU: its memory, its copies, and the threads and streams that it is driven by.
#include <cuda_runtime_api.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "drivers/cuda/cuda_driver.hpp"
#include "drivers/cuda/cuda_stream.hpp"
#include "yoke/error.hpp"

namespace yoke::drivers::cuda {
namespace {

class CudaDevice final : public Device {
 public:
  CudaDevice(int ordinal, const HostThreads& threads)
      : ordinal_(ordinal), staging_threads_(threads.staging), launchers_(threads.launching) {
    cudaDeviceProp properties{};
    int least_priority = 0;
    int greatest_priority = 0;
    check(cudaSetDevice(ordinal));
    check(cudaGetDeviceProperties(&properties, ordinal));
    check(cudaDeviceGetStreamPriorityRange(&least_priority, &greatest_priority));
    info_ = {"cuda", properties.name, properties.totalGlobalMem, false, ordinal, threads.launching};
    max_pitch_ = properties.memPitch;
    for (Launcher& launcher : launchers_) {
      launcher.post([this] { commons_.report(cudaSetDevice(ordinal_)); });
    }
    for (Stream s = 0; s < kStreams; ++s) {
      streams_.emplace_back(
          commons_, ordinal,
          s >= kUrgentStream && s < kComputeStreams ? greatest_priority : least_priority,
          s < kComputeStreams ? &launchers_[info_.launcher_of(s)] : nullptr);
    }
  }
  CudaDevice(const CudaDevice&) = delete;
  CudaDevice& operator=(const CudaDevice&) = delete;
  ~CudaDevice() override { detach(); }

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }
  [[nodiscard]] const std::string& fault() const override { return commons_.fault; }

  void attach(std::function<void()> /*on_completion*/) override { check(cudaSetDevice(ordinal_)); }

  void tell_times() override { commons_.clock.emplace(); }

  void detach() override {
    for (CudaStream& stream : streams_) stream.drop_locals();
    launchers_.clear();
    commons_.stager.reset();
    commons_.clock.reset();
    streams_.clear();
    for (auto& spare : commons_.spare_events) {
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

  void copy(Stream stream, Link link, std::span<const Transfer> transfers, Watch watch) override {
    if (auto staged = stage(stream, link, transfers)) {
      streams_[stream].add_staged(std::move(staged));
      return;
    }
    const auto enqueue_all = [&](Gpu* gpu) {
      for (const Transfer& transfer : transfers) {
        if (fault().empty() && transfer.bytes() > 0) enqueue_copy(transfer, gpu->stream());
      }
    };
    launch(stream, enqueue_all, watch);
  }

  void launch(Stream stream, Kernel kernel, Watch watch) override {
    // The call may be long, and would hide the ends of other streams' short kernels from a trace.
    if (watch != Watch::loosely && commons_.clock) {
      for (CudaStream& other : streams_) other.mark_newest();
    }
    streams_[stream].enqueue(std::move(kernel), watch);
  }

  void await(Stream stream, Stream other, Ticket ticket) override {
    streams_[stream].await(streams_[other], ticket);
  }

  std::optional<Completion> poll(Stream stream) override { return streams_[stream].poll(); }

 private:
  bool check(cudaError_t error) { return commons_.check(error); }

  /// Null if the copy is left to CUDA.
  std::shared_ptr<const Stager::Progress> stage(Stream stream, Link link,
                                                std::span<const Transfer> transfers) {
    const bool uploads = stream == kUploadStream;
    std::size_t bytes = 0;
    for (const Transfer& transfer : transfers) {
      if (!transfer.is_dense(uploads ? transfer.to : transfer.from)) return nullptr;
      bytes += transfer.bytes();
    }
    if (!is_staged(link, bytes) || !fault().empty()) return nullptr;
    // Starting the stager takes about as long as CUDA takes to copy this much.
    constexpr std::size_t kBytesThatPay = std::size_t{16} << 20U;
    pageable_bytes_ += bytes;
    if (pageable_bytes_ < kBytesThatPay) return nullptr;
    try {
      if (!commons_.stager) commons_.stager.emplace(ordinal_, staging_threads_);
    } catch (const std::exception&) {
      return nullptr;
    }
    return commons_.stager->start(transfers, uploads, streams_[stream].handle());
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
  unsigned staging_threads_;
  DeviceInfo info_;
  std::size_t max_pitch_ = 0;
  std::size_t pageable_bytes_ = 0;
  Commons commons_;
  std::deque<Launcher> launchers_;
  std::deque<CudaStream> streams_;
};

}  // namespace

std::unique_ptr<Device> open_gpu(int ordinal, const HostThreads& threads) {
  auto device = std::make_unique<CudaDevice>(ordinal, threads);
  if (!device->fault().empty()) throw Error(ErrorCode::device_failed, device->fault());
  return device;
}

}  // namespace yoke::drivers::cuda
