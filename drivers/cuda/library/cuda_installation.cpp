// Asks CUDA about the driver and the cards.
#include <cuda_runtime_api.h>
#include <sys/mman.h>

#include "drivers/cuda/library/cuda_driver.hpp"
#include "drivers/cuda/library/installation.hpp"
#include "drivers/cuda/library/starter.hpp"

namespace yoke::drivers::cuda {
namespace {

DriverState state_after(cudaError_t counting, const Driver& driver) {
  switch (counting) {
    case cudaSuccess:
      return driver.gpus > 0 ? DriverState::usable : DriverState::no_device;
    case cudaErrorNoDevice:
      return DriverState::no_device;
    case cudaErrorStubLibrary:
      return DriverState::stub;
    case cudaErrorInsufficientDriver:  // Also the error for none at all.
      if (!driver.load_error.empty()) return DriverState::unloadable;
      return driver.version == 0 && driver.library.empty() ? DriverState::absent
                                                           : DriverState::too_old;
    case cudaErrorSystemDriverMismatch:
    case cudaErrorCompatNotSupportedOnDevice:
      return DriverState::mismatched;
    default:
      return DriverState::failed;
  }
}

bool means_no_kernel(int error) {
  return error == cudaErrorNoKernelImageForDevice || error == cudaErrorInvalidDeviceFunction ||
         error == cudaErrorUnsupportedPtxVersion || error == cudaErrorInvalidPtx ||
         error == cudaErrorJitCompilerNotFound || error == cudaErrorJitCompilationDisabled;
}

}  // namespace

Driver inspect_driver() {
  Driver driver{.runtime_version = CUDART_VERSION};
  static_cast<void>(cudaDriverGetVersion(&driver.version));
  const cudaError_t error = cudaGetDeviceCount(&driver.gpus);
  if (error != cudaSuccess) {
    driver.gpus = 0;
    driver.error = describe_error(error);
  }
  add_system_facts(driver);
  driver.state = state_after(error, driver);
  return driver;
}

Inventory list_gpus() {
  // The parent's own copy of the CUDA runtime may have started the driver.
  int count = 0;
  if (Starter::was_an_ancestor() ||
      (fork_generation() > 0 && cudaGetDeviceCount(&count) == cudaErrorInitializationError)) {
    return {{},
            "CUDA was started before this process was forked: fork first, or exec in the child",
            true};
  }
  const Driver driver = inspect_driver();
  if (driver.state != DriverState::usable) return no_gpus(driver);
  Starter::claim();
  Inventory inventory;
  for (int ordinal = 0; ordinal < driver.gpus; ++ordinal) {
    cudaDeviceProp properties{};
    const bool known = cudaGetDeviceProperties(&properties, ordinal) == cudaSuccess;
    inventory.gpus.push_back({"cuda", known ? properties.name : "unknown GPU",
                              properties.totalGlobalMem, false, ordinal});
    if (!known) properties.uuid.bytes[0] = static_cast<char>(ordinal);  // They must still differ.
    inventory.uuids.push_back(std::to_array(properties.uuid.bytes));
  }
  return inventory;
}

CardCheck inspect_card(int ordinal) {
  cudaDeviceProp properties{};
  if (cudaGetDeviceProperties(&properties, ordinal) != cudaSuccess) return {"unknown GPU"};
  CardCheck card{properties.name, 10 * properties.major + properties.minor};
  if (cudaSetDevice(ordinal) != cudaSuccess) return card;
  // Only a launch says for sure. This one has no elements to touch.
  const int error =
      launch_reduction(nullptr, detail::Operator::sum,
                       {detail::NumberType::Kind::floating, sizeof(float)}, {.nx = 0}, nullptr);
  if (means_no_kernel(error)) card.kernel_error = describe_error(error);
  static_cast<void>(cudaDeviceSynchronize());
  return card;
}

std::string try_pinning(std::size_t bytes) {
  void* const memory =
      ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return "the host is out of memory";
  const cudaError_t error = cudaHostRegister(memory, bytes, cudaHostRegisterPortable);
  unpin(memory);
  ::munmap(memory, bytes);
  return error == cudaSuccess ? "" : describe_error(error);
}

}  // namespace yoke::drivers::cuda
