// The shared libraries that a run would use.
#include <dlfcn.h>
#include <fmt/format.h>
#include <hwloc.h>
#include <oneapi/tbb/version.h>

#include "drivers/cuda/kernels/nvrtc.hpp"
#include "tools/doctor/facts.hpp"

namespace yoke::tool::doctor {
namespace {

template <class Function>
std::string library_holding(Function* function) {
  Dl_info info{};
  return ::dladdr(reinterpret_cast<void*>(function), &info) != 0 ? info.dli_fname : "linked in";
}

Library find_nvrtc(const drivers::cuda::Driver& driver) {
  const auto& [nvrtc, why_none] = drivers::cuda::find_nvrtc();
  Library library{.name = "NVRTC", .needed_for = "source kernels", .remedy = why_none};
  if (!nvrtc) return library;
  library.path = nvrtc->path();
  library.version = nvrtc->version();
  library.unusable = nvrtc->why_too_new(driver.version).value_or("");
  return library;
}

}  // namespace

std::vector<Library> find_libraries(const drivers::cuda::Driver& driver) {
  const unsigned hwloc = hwloc_get_api_version();
  std::vector<Library> libraries{
      {"hwloc", library_holding(hwloc_get_api_version),
       fmt::format("API {}.{}", hwloc >> 16U, hwloc >> 8U & 0xffU)},
      {"oneTBB", library_holding(TBB_runtime_version), TBB_runtime_version()}};
  if (driver.state == drivers::cuda::DriverState::not_built) return libraries;

  libraries.push_back({"libcuda", driver.library, driver.library_release});
  libraries.push_back({.name = "NVML",
                       .path = drivers::cuda::find_library("libnvidia-ml.so.1"),
                       .needed_for = "measuring a GPU's energy",
                       .remedy = "install the driver's libnvidia-ml.so.1; a container needs "
                                 "`utility` in NVIDIA_DRIVER_CAPABILITIES"});
  libraries.push_back(find_nvrtc(driver));
  return libraries;
}

}  // namespace yoke::tool::doctor
