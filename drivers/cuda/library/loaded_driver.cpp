#include "drivers/cuda/library/loaded_driver.hpp"

#include <cuda.h>
#include <dlfcn.h>
#include <link.h>

#include <array>
#include <atomic>

#include "drivers/cuda/library/cuda_driver.hpp"
#include "drivers/cuda/library/installation.hpp"
#include "drivers/cuda/library/starter.hpp"

namespace yoke::drivers::cuda {
namespace {

// The name is expanded first, since some are macros for a later version of the function.
#define YOKE_TEXT_OF(name) #name
#define YOKE_FIND(name) reinterpret_cast<decltype(&(name))>(::dlsym(library, YOKE_TEXT_OF(name)))

struct LoadedDriver {
  void* library;
  decltype(&cuPointerGetAttributes) pointer_attributes = YOKE_FIND(cuPointerGetAttributes);
  decltype(&cuDeviceGetCount) count_devices = YOKE_FIND(cuDeviceGetCount);
  decltype(&cuDeviceGet) device = YOKE_FIND(cuDeviceGet);
  decltype(&cuDevicePrimaryCtxGetState) context_state = YOKE_FIND(cuDevicePrimaryCtxGetState);
  decltype(&cuDevicePrimaryCtxRetain) retain = YOKE_FIND(cuDevicePrimaryCtxRetain);
  decltype(&cuDevicePrimaryCtxRelease) release = YOKE_FIND(cuDevicePrimaryCtxRelease);
  decltype(&cuCtxGetCurrent) current = YOKE_FIND(cuCtxGetCurrent);
  decltype(&cuCtxPushCurrent) push = YOKE_FIND(cuCtxPushCurrent);
  decltype(&cuCtxPopCurrent) pop = YOKE_FIND(cuCtxPopCurrent);

  [[nodiscard]] bool is_whole() const {
    return pointer_attributes != nullptr && count_devices != nullptr && device != nullptr &&
           context_state != nullptr && retain != nullptr && release != nullptr &&
           current != nullptr && push != nullptr && pop != nullptr;
  }
};

#undef YOKE_FIND
#undef YOKE_TEXT_OF

unsigned long long libraries_ever_loaded() {
  unsigned long long count = 0;
  const auto read_count = [](dl_phdr_info* first, std::size_t /*size*/, void* result) {
    *static_cast<unsigned long long*>(result) = first->dlpi_adds;
    return 1;
  };
  ::dl_iterate_phdr(read_count, &count);
  return count;
}

/// Null until something else has loaded the driver, and in a child of the process that started it.
const LoadedDriver* loaded_driver() {
  static std::atomic<const LoadedDriver*> found{nullptr};
  static std::atomic<unsigned long long> looked_at{0};
  if (Starter::was_an_ancestor()) return nullptr;
  if (found.load() != nullptr) return found.load();
  const ForkDelay delay;  // For the loader's locks.
  // A look that finds nothing searches the disk.
  if (const unsigned long long count = libraries_ever_loaded(); count != looked_at.load()) {
    if (void* const library = ::dlopen(kDriverLibrary, RTLD_LAZY | RTLD_NOLOAD)) {
      static const LoadedDriver driver{library};
      if (driver.is_whole()) found.store(&driver);
    }
    looked_at.store(count);
  }
  return found.load();
}

bool ask_about(const void* memory, std::array<CUpointer_attribute, 2> attributes,
               std::array<void*, 2> answers) {
  const LoadedDriver* const driver = loaded_driver();
  return driver != nullptr &&
         driver->pointer_attributes(attributes.size(), attributes.data(), answers.data(),
                                    reinterpret_cast<CUdeviceptr>(memory)) == CUDA_SUCCESS;
}

}  // namespace

bool is_device_memory(const void* memory) {
  unsigned type = 0;
  unsigned is_managed = 0;
  return ask_about(memory, {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED},
                   {&type, &is_managed}) &&
         type == CU_MEMORYTYPE_DEVICE && is_managed == 0;
}

std::size_t bytes_from(const void* memory) {
  CUdeviceptr start = 0;
  std::size_t size = 0;
  const bool is_known =
      ask_about(memory, {CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE},
                {&start, &size});
  return is_known && size > 0 ? start + size - reinterpret_cast<CUdeviceptr>(memory) : 0;
}

BorrowedContext::BorrowedContext(std::optional<int> ordinal) {
  const LoadedDriver* const driver = loaded_driver();
  CUcontext own = nullptr;
  int count = 0;
  // Both fail until something has started the driver.
  if (driver == nullptr || driver->current(&own) != CUDA_SUCCESS ||
      driver->count_devices(&count) != CUDA_SUCCESS) {
    return;
  }
  is_threads_own_ = !ordinal && own != nullptr;
  for (int i = 0; i < count && !*this; ++i) {
    if (ordinal.value_or(i) == i) borrow_from(i);
  }
}

void BorrowedContext::borrow_from(int ordinal) {
  const LoadedDriver& driver = *loaded_driver();
  CUdevice device = 0;
  unsigned flags = 0;
  int is_active = 0;
  CUcontext context = nullptr;
  if (driver.device(&device, ordinal) != CUDA_SUCCESS ||
      driver.context_state(device, &flags, &is_active) != CUDA_SUCCESS || is_active == 0 ||
      driver.retain(&context, device) != CUDA_SUCCESS) {
    return;
  }
  if (driver.push(context) == CUDA_SUCCESS) {
    retained_ = device;
  } else {
    driver.release(device);
  }
}

BorrowedContext::~BorrowedContext() {
  if (!retained_) return;
  const LoadedDriver& driver = *loaded_driver();
  CUcontext popped = nullptr;
  driver.pop(&popped);
  driver.release(*retained_);
}

}  // namespace yoke::drivers::cuda
