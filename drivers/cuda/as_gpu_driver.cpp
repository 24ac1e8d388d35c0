#include "drivers/cuda/inspection.hpp"
#include "drivers/cuda/kernels/kernel_errors.hpp"
#include "drivers/cuda/library/cuda_driver.hpp"
#include "drivers/gpu_driver.hpp"
#include "support/pci_vendors.hpp"
#include "yoke/error.hpp"

namespace yoke {

void detail::throw_launch_error(int cuda_error) {
  throw Error(ErrorCode::task_failed, drivers::cuda::explain_launch_error(cuda_error));
}

namespace drivers {
namespace {

class CudaDriver final : public MainGpuDriver {
 public:
  [[nodiscard]] std::string_view name() const override { return "CUDA"; }
  [[nodiscard]] std::string_view noun() const override { return "CUDA GPU"; }

  [[nodiscard]] Inventory list_gpus() const override {
    Inventory inventory = cuda::list_gpus();
    for (DeviceInfo& gpu : inventory.gpus) gpu.vendor = kNvidia;
    return inventory;
  }
  [[nodiscard]] std::unique_ptr<Device> open_gpu(int ordinal,
                                                 const HostThreads& threads) const override {
    return cuda::open_gpu(ordinal, threads);
  }
  [[nodiscard]] std::optional<unsigned> connect(int from, int to) const override {
    return cuda::connect(from, to);
  }
  [[nodiscard]] std::unique_ptr<EnergyCounter> open_energy_counter(int ordinal) const override {
    return cuda::open_energy_counter(ordinal);
  }

  [[nodiscard]] MemoryKind kind_of(const void* memory) const override {
    return cuda::kind_of(memory);
  }
  [[nodiscard]] bool is_device_memory(const void* memory) const override {
    return cuda::is_device_memory(memory);
  }
  void pin(void* memory, std::size_t bytes) const noexcept override { cuda::pin(memory, bytes); }
  void unpin(void* memory) const noexcept override { cuda::unpin(memory); }
  void wait_for_default_streams(std::optional<int> ordinal) const override {
    cuda::wait_for_default_streams(ordinal);
  }

  void launch_reduction(Gpu& gpu, detail::Operator op, detail::NumberType type,
                        const detail::Buffer& into, const detail::Buffer* from) const override {
    const int error = cuda::launch_reduction(gpu.stream(), op, type, into, from);
    if (error != 0) detail::throw_launch_error(error);
  }
  [[nodiscard]] std::shared_ptr<void> allocate_for_a_check(Gpu& /*gpu*/,
                                                           std::size_t bytes) const override {
    return cuda::allocate_for_a_check(bytes);
  }
  void copy_and_wait(Gpu& gpu, const Transfer& transfer) const override {
    cuda::copy_and_wait(gpu, transfer);
  }
  void call_and_wait(Gpu& gpu, const std::function<void()>& body) const override {
    cuda::call_and_wait(gpu, body);
  }
  bool call_without_default_streams(Gpu& gpu, const std::function<void()>& body) const override {
    return cuda::call_without_default_streams(gpu, body);
  }
};

}  // namespace

const MainGpuDriver& gpu_driver() {
  static constexpr CudaDriver kDriver{};
  return kDriver;
}

}  // namespace drivers
}  // namespace yoke
