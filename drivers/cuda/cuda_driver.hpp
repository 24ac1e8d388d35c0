// Real GPUs. A build without CUDA implements this too, and finds none.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "drivers/cuda/gpu_uuid.hpp"
#include "drivers/device.hpp"
#include "drivers/energy_counter.hpp"

namespace yoke::drivers::cuda {

struct Inventory {
  std::vector<DeviceInfo> gpus;     ///< By CUDA ordinal.
  std::string why_none;             ///< Set if there are none.
  bool driver_is_unusable = false;  ///< There is one, and `why_none` has the remedy.
  std::vector<GpuUuid> uuids{};     ///< One for each of `gpus`.
};

/// It makes no CUDA context.
Inventory list_gpus();

/// The threads that serve one GPU beside its worker. They sleep when they have nothing to do.
struct HostThreads {
  unsigned launching = 1;  ///< These call the bodies.
  unsigned staging = 1;    ///< These copy pageable memory, and start when first needed.
};

/// Makes the GPU current on the calling thread. Throws an Error if it cannot be used.
std::unique_ptr<Device> open_gpu(int ordinal, const HostThreads& threads);

/// Lets GPU `to` copy straight from GPU `from`, and makes it current on the calling thread. Returns
/// the link's rank, lower being better, or nothing if they have no peer access.
std::optional<unsigned> connect(int from, int to);

/// That of the whole card. Throws NoEnergyCounter.
std::unique_ptr<EnergyCounter> open_energy_counter(int ordinal);

struct MemoryKind {
  bool pinned = false;
  bool unified = false;         ///< From `cudaMallocManaged`.
  std::optional<int> device{};  ///< The ordinal of the GPU that holds it, unless the host does.
};
MemoryKind kind_of(const void* memory);
/// Unlike `kind_of`, this never starts CUDA, so a runtime without GPUs may ask.
bool is_device_memory(const void* memory);

/// Waits for the work that the program has given to the legacy default stream and to this thread's
/// own, on one GPU or else on the thread's current one. `cudaMemset` and some kinds of `cudaMemcpy`
/// return before their work has ended.
void wait_for_default_streams(std::optional<int> ordinal);

/// Enqueues a step of a built-in reduction: folds `from` into `into`, or without it writes the
/// identity. Returns a `cudaError_t`.
int launch_reduction(CUstream_st* stream, detail::Operator op, detail::NumberType type,
                     const detail::Buffer& into, const detail::Buffer* from);

/// Those of the library's own kernels, as 10 * major + minor.
std::vector<int> built_architectures();

/// These two do nothing where they cannot work: the memory is then merely slower. They use a
/// context that the process has already, and `pin` returns whether there was one.
bool pin(void* memory, std::size_t bytes) noexcept;
void unpin(void* memory) noexcept;

/// Names what the thread does while it lives, for Nsight. Without such a tool it costs one branch.
class ProfilerRange {
 public:
  explicit ProfilerRange(const std::string& name) {
    if (open_) begin(name.empty() ? "(unnamed)" : name.c_str());
  }
  ProfilerRange(const ProfilerRange&) = delete;
  ProfilerRange& operator=(const ProfilerRange&) = delete;
  ~ProfilerRange() {
    if (open_) end();
  }

 private:
  static void begin(const char* name);
  static void end();

  static const bool profiler_attached;
  bool open_ = profiler_attached;
};

/// The name and text of a `cudaError_t`.
std::string describe_error(int error);

}  // namespace yoke::drivers::cuda
