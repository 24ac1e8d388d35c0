// Telling a GPU's memory from the host's without starting CUDA.
#include <cuda.h>
#include <dlfcn.h>
#include <link.h>

#include <array>
#include <atomic>

#include "drivers/cuda/cuda_driver.hpp"
#include "drivers/cuda/installation.hpp"
#include "drivers/cuda/starter.hpp"

namespace yoke::drivers::cuda {
namespace {

using PointerQuery = decltype(&cuPointerGetAttributes);

unsigned long long libraries_ever_loaded() {
  unsigned long long count = 0;
  const auto read_count = [](dl_phdr_info* first, std::size_t /*size*/, void* result) {
    *static_cast<unsigned long long*>(result) = first->dlpi_adds;
    return 1;
  };
  ::dl_iterate_phdr(read_count, &count);
  return count;
}

/// Null until something else has loaded the driver.
PointerQuery find_pointer_query() {
  static std::atomic<PointerQuery> query{nullptr};
  static std::atomic<unsigned long long> looked_at{0};
  if (query.load() != nullptr) return query.load();
  const ForkDelay delay;  // For the loader's locks.
  // A look that finds nothing searches the disk.
  if (const unsigned long long count = libraries_ever_loaded(); count != looked_at.load()) {
    if (void* const driver = ::dlopen(kDriverLibrary, RTLD_LAZY | RTLD_NOLOAD)) {
      query.store(reinterpret_cast<PointerQuery>(::dlsym(driver, "cuPointerGetAttributes")));
    }
    looked_at.store(count);
  }
  return query.load();
}

}  // namespace

bool is_device_memory(const void* memory) {
  const PointerQuery query = Starter::was_an_ancestor() ? nullptr : find_pointer_query();
  unsigned type = 0;
  unsigned is_managed = 0;
  std::array attributes{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED};
  std::array<void*, 2> values{&type, &is_managed};
  return query != nullptr &&
         query(attributes.size(), attributes.data(), values.data(),
               reinterpret_cast<CUdeviceptr>(memory)) == CUDA_SUCCESS &&
         type == CU_MEMORYTYPE_DEVICE && is_managed == 0;
}

}  // namespace yoke::drivers::cuda
