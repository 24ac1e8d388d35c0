#include "drivers/opencl/library/platforms.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <system_error>

#include "drivers/gpu_driver.hpp"
#include "drivers/opencl/library/signal_keeper.hpp"
#include "support/environment.hpp"
#include "support/pci_vendors.hpp"
#include "support/text.hpp"
#include "support/threads/mutex.hpp"

namespace yoke::drivers::opencl {
namespace {

template <class T, class Get, class... Question>
std::vector<T*> list_of(Get get, Question... question) {
  Count count = 0;
  if (get(question..., 0, nullptr, &count) != kSuccess) return {};
  std::vector<T*> all(count);
  if (count > 0 && get(question..., count, all.data(), nullptr) != kSuccess) return {};
  return all;
}

/// Empty if it lacks nothing.
std::string lack_of(_cl_device_id* id) {
  const auto get = api().get_device_info;
  const std::string version = text_of(get, id, kDeviceVersion);
  if (version.starts_with("OpenCL 1.0") || version.starts_with("OpenCL 1.1")) {
    return fmt::format("has only {}, and Yoke needs 1.2", version.substr(0, 10));
  }
  if (value_of<Count>(get, id, kDeviceAvailable) == 0) return "is not available";
  return value_of<Count>(get, id, kDeviceHasCompiler) == 0 ? "has no compiler" : "";
}

void add_device(_cl_platform_id* platform, _cl_device_id* id, FoundDevices& found) {
  const auto get = api().get_device_info;
  const auto type = value_of<Flags>(get, id, kDeviceType);
  if ((type & (kTypeCpu | kTypeGpu | kTypeAccelerator)) == 0) return;
  const std::string name = text_of(get, id, kDeviceName);
  if (const std::string lack = lack_of(id); !lack.empty()) {
    found.unusable.push_back(fmt::format("{} {}", name, lack));
    return;
  }
  DeviceInfo info{.kind = "opencl",
                  .model = name,
                  .memory_bytes = value_of<std::uint64_t>(get, id, kDeviceMemory),
                  .ordinal = static_cast<int>(found.usable.size()),
                  .api = detail::GpuApi::opencl,
                  .largest_allocation = value_of<std::uint64_t>(get, id, kDeviceLargestAllocation),
                  .vendor = value_of<Count>(get, id, kDeviceVendorId),
                  .is_the_host = (type & kTypeCpu) != 0};
  // An event on a queue that keeps times, and a flush, as measured on an H100.
  if (info.vendor == kNvidia) info.dear_watch_us = 10;
  found.usable.push_back(
      {platform, id, info,
       fmt::format("{}, {}, driver {}", text_of(api().get_platform_info, platform, kPlatformName),
                   text_of(api().get_platform_info, platform, kPlatformVersion),
                   text_of(get, id, kDriverVersion))});
}

}  // namespace

FoundDevices find_devices() {
  FoundDevices found{{}, {}, load_api()};
  if (!found.why_none.empty()) return found;
  // PoCL's start is not safe from two threads at once.
  static constinit Mutex starting;
  const Hold lock(starting);
  const SignalKeeper signals;
  const auto platforms = list_of<_cl_platform_id>(api().get_platforms);
  for (_cl_platform_id* const platform : platforms) {
    for (_cl_device_id* const id :
         list_of<_cl_device_id>(api().get_devices, platform, kEveryType)) {
      add_device(platform, id, found);
    }
  }
  if (platforms.empty()) {
    found.why_none = "no OpenCL driver is installed";
  } else if (found.usable.empty()) {
    found.why_none = found.unusable.empty() ? "OpenCL's drivers find no device"
                                            : printable(found.unusable.front());
  }
  return found;
}

bool may_have_devices(std::span<const std::uint32_t> but_for, const std::filesystem::path& root) {
  namespace fs = std::filesystem;
  for (const char* const variable : {"OCL_ICD_VENDORS", "OCL_ICD_FILENAMES"}) {
    if (!environment_variable(variable).empty()) return true;
  }
  const auto is_new = [&](std::uint32_t vendor) {
    return std::ranges::count(but_for, vendor) == 0;
  };
  std::error_code absent;
  for (const char* const folder : {"sys/class/drm", "sys/class/accel"}) {
    for (const fs::directory_entry& node : fs::directory_iterator(root / folder, absent)) {
      const std::string name = node.path().filename();
      if (!name.starts_with("renderD") && !name.starts_with("accel")) continue;
      std::uint32_t vendor = 0;
      std::ifstream(node.path() / "device/vendor") >> std::hex >> vendor;
      if (is_new(vendor)) return true;
    }
  }
  // These drivers have no such node: NVIDIA's, Arm's, Qualcomm's, and that of WSL.
  const auto has = [&](const char* node) { return fs::exists(root / "dev" / node, absent); };
  return (is_new(kNvidia) && has("nvidiactl")) || has("mali0") || has("kgsl-3d0") || has("dxg");
}

}  // namespace yoke::drivers::opencl
