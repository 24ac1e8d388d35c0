// A GPU's energy counter. NVML comes with the driver, so it is loaded only when it is wanted.
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <fmt/format.h>

#include <array>

#include "drivers/cuda/library/cuda_driver.hpp"

namespace yoke::drivers::cuda {
namespace {

class NvmlCounter final : public EnergyCounter {
 public:
  NvmlCounter() {
    if (library_ == nullptr) throw NoEnergyCounter("libnvidia-ml.so.1 cannot be loaded");
    call("nvmlInit_v2");
  }
  NvmlCounter(const NvmlCounter&) = delete;
  NvmlCounter& operator=(const NvmlCounter&) = delete;
  ~NvmlCounter() override {
    if (auto* const shut_down = find<int()>("nvmlShutdown")) shut_down();
  }

  /// NVML numbers the GPUs in its own way, and ignores CUDA_VISIBLE_DEVICES.
  void select(int ordinal) {
    std::array<char, 32> address{};
    const cudaError_t error = cudaDeviceGetPCIBusId(address.data(), address.size(), ordinal);
    if (error != cudaSuccess) throw NoEnergyCounter(describe_error(error));
    call<const char*>("nvmlDeviceGetHandleByPciBusId_v2", address.data(), &device_);
  }

  double joules() override {
    unsigned long long millijoules = 0;
    call("nvmlDeviceGetTotalEnergyConsumption", device_, &millijoules);
    return static_cast<double>(millijoules) / 1e3;
  }

 private:
  template <class Function>
  Function* find(const char* name) const {
    return reinterpret_cast<Function*>(::dlsym(library_, name));
  }

  template <class... Arguments>
  void call(const char* name, Arguments... arguments) const {
    auto* const function = find<int(Arguments...)>(name);
    auto* const describe = find<const char*(int)>("nvmlErrorString");
    if (function == nullptr || describe == nullptr) {
      throw NoEnergyCounter(fmt::format("this NVML has no {}", name));
    }
    if (const int status = function(arguments...); status != 0) {
      throw NoEnergyCounter(fmt::format("{} reports \"{}\"", name, describe(status)));
    }
  }

  /// It stays loaded, since it may have threads of its own.
  void* library_ = ::dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
  void* device_ = nullptr;
};

}  // namespace

std::unique_ptr<EnergyCounter> open_energy_counter(int ordinal) {
  auto counter = std::make_unique<NvmlCounter>();
  counter->select(ordinal);
  return counter;
}

}  // namespace yoke::drivers::cuda
