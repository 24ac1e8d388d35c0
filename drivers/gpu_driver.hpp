// The contract between the engine and a kind of real GPU, for all that concerns no one open Device.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "drivers/device.hpp"
#include "drivers/energy_counter.hpp"

namespace yoke::drivers {

/// Names a GPU alike in every process, whatever its ordinal there.
using GpuUuid = std::array<char, 16>;

struct Inventory {
  std::vector<DeviceInfo> gpus;     ///< By ordinal.
  std::string why_none;             ///< Set if there are none.
  bool driver_is_unusable = false;  ///< There is one, and `why_none` has the remedy.
  std::vector<GpuUuid> uuids{};     ///< One for each of `gpus`.
};

/// The threads that serve one GPU beside its worker. They sleep when they have nothing to do.
struct HostThreads {
  unsigned launching = 1;  ///< These call the bodies.
  unsigned staging = 1;    ///< These copy pageable memory, and start when first needed.
};

struct MemoryKind {
  bool pinned = false;
  bool unified = false;         ///< The host and the GPUs share it.
  std::optional<int> device{};  ///< The ordinal of the GPU that holds it, unless the host does.
};

/// A GPU is known by its *ordinal*, the driver's number for it. Any thread may call a driver.
class GpuDriver {
 public:
  /// How messages name its bodies: "CUDA".
  [[nodiscard]] virtual std::string_view name() const = 0;
  /// How they name one of its devices: "CUDA GPU".
  [[nodiscard]] virtual std::string_view noun() const = 0;

  /// False if the machine surely has no GPU for it, apart from those of these makers. It is for a
  /// driver that takes long to load, and does not load it.
  [[nodiscard]] virtual bool may_find_gpus(std::span<const std::uint32_t> /*but_for*/) const {
    return true;
  }
  /// It takes nothing on any GPU.
  [[nodiscard]] virtual Inventory list_gpus() const = 0;
  /// Makes the GPU current on the calling thread. Throws an Error if it cannot be used.
  [[nodiscard]] virtual std::unique_ptr<Device> open_gpu(int ordinal,
                                                         const HostThreads& threads) const = 0;
  /// Lets GPU `to` copy straight from GPU `from`, and makes it current on the calling thread.
  /// Returns the link's rank, lower being better, or nothing if they have no peer access.
  [[nodiscard]] virtual std::optional<unsigned> connect(int from, int to) const = 0;
  /// That of the whole card. Throws NoEnergyCounter.
  [[nodiscard]] virtual std::unique_ptr<EnergyCounter> open_energy_counter(int ordinal) const = 0;

  // The rest are for a body's thread, and throw an Error if its stream refuses or fails.
  /// Enqueues a step of a built-in reduction: folds `from` into `into`, or without it writes the
  /// identity.
  virtual void launch_reduction(Gpu& gpu, detail::Operator op, detail::NumberType type,
                                const detail::Buffer& into, const detail::Buffer* from) const = 0;
  /// Memory on the body's GPU that counts toward no budget.
  [[nodiscard]] virtual std::shared_ptr<void> allocate_for_a_check(Gpu& gpu,
                                                                   std::size_t bytes) const = 0;
  virtual void copy_and_wait(Gpu& gpu, const Transfer& transfer) const = 0;
  virtual void call_and_wait(Gpu& gpu, const std::function<void()>& body) const = 0;
  /// The same with the default streams barred, for every thread. Returns false if they were used,
  /// or the whole device was waited for: that call has then had no effect, and what the body threw
  /// is dropped.
  virtual bool call_without_default_streams(Gpu& gpu, const std::function<void()>& body) const = 0;

 protected:
  ~GpuDriver() = default;  // A driver lasts until the process ends.
};

/// The driver whose pointers a program may give to Yoke, and which pins the host's memory.
class MainGpuDriver : public GpuDriver {
 public:
  [[nodiscard]] virtual MemoryKind kind_of(const void* memory) const = 0;
  /// Unlike `kind_of`, this never starts the driver, so a runtime without GPUs may ask.
  [[nodiscard]] virtual bool is_device_memory(const void* memory) const = 0;
  /// These two do nothing where they cannot work: the memory is then merely slower.
  virtual void pin(void* memory, std::size_t bytes) const noexcept = 0;
  virtual void unpin(void* memory) const noexcept = 0;
  /// Waits for the work that the program has given to the default streams, on one GPU or else on
  /// the thread's current one. Calls that look synchronous may return before their work has ended.
  virtual void wait_for_default_streams(std::optional<int> ordinal) const = 0;

 protected:
  ~MainGpuDriver() = default;
};

/// CUDA's. In a build without CUDA it finds no GPU.
const MainGpuDriver& gpu_driver();

/// In the order in which a runtime takes their GPUs. That of `gpu_driver()` is the first.
inline constexpr std::array kGpuApis{detail::GpuApi::cuda, detail::GpuApi::opencl};
inline constexpr detail::GpuApi kMainApi = kGpuApis.front();

constexpr std::size_t index_of(detail::GpuApi api) { return static_cast<std::size_t>(api); }

const GpuDriver& driver_of(detail::GpuApi api);
const GpuDriver& driver_of(const Gpu& gpu);

}  // namespace yoke::drivers
