#include "drivers/cuda/library/installation.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <string_view>
#include <system_error>

#include "support/text.hpp"

namespace yoke::drivers::cuda {
namespace {

/// The driver installs libcuda.so.1 as a link to libcuda.so.RELEASE.
std::string release_of(const std::filesystem::path& library) {
  constexpr std::string_view kStem = "libcuda.so.";
  std::error_code error;
  const std::string name = std::filesystem::canonical(library, error).filename();
  return name.starts_with(kStem) && name != kDriverLibrary ? name.substr(kStem.size()) : "";
}

/// For a load that has just failed. Empty if there is no such library.
std::string error_of_loading_driver() {
  const char* const text = ::dlerror();  // NOLINT(concurrency-mt-unsafe): it is per thread.
  const std::string error = text != nullptr ? text : "";
  const bool is_absent =
      error.starts_with(kDriverLibrary) && error.ends_with(std::generic_category().message(ENOENT));
  return is_absent ? "" : error;
}

std::string both_versions(const Driver& driver) {
  return fmt::format(
      "the driver supports {}, and Yoke was built with CUDA {}",
      driver.version > 0 ? "CUDA " + format_version(driver.version) : "an unknown version of CUDA",
      format_version(driver.runtime_version));
}

std::string in_brackets(const std::string& text) {
  return text.empty() ? "" : " (" + printable(text) + ")";
}

}  // namespace

std::string format_version(int version) {
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

std::filesystem::path find_library(const char* name) {
  void* const library = ::dlopen(name, RTLD_LAZY | RTLD_LOCAL);
  const link_map* map = nullptr;
  if (library == nullptr || ::dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&map)) != 0) {
    return {};
  }
  return map->l_name;
}

void add_system_facts(Driver& driver) {
  driver.library = find_library(kDriverLibrary);
  if (driver.library.empty()) driver.load_error = error_of_loading_driver();
  driver.library_release = release_of(driver.library);
  std::ifstream("/sys/module/nvidia/version") >> driver.module_release;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): we never set any.
  if (const char* const visible = std::getenv("CUDA_VISIBLE_DEVICES")) {
    driver.visible_devices = visible;
  }
}

Explanation explain(const Driver& driver) {
  const int major = driver.runtime_version / 1000;
  switch (driver.state) {
    case DriverState::not_built:
      return {"this Yoke was built without CUDA",
              "to use GPUs, install the CUDA Toolkit 12 or later and rebuild with -DYOKE_CUDA=ON"};
    case DriverState::absent:
      return {"no NVIDIA driver is installed",
              fmt::format("if there is a GPU, install a driver for CUDA {}, or start the container "
                          "with --gpus all",
                          major)};
    case DriverState::no_device:
      if (driver.visible_devices) {
        return {fmt::format("CUDA_VISIBLE_DEVICES is \"{}\", which shows no GPU",
                            printable(*driver.visible_devices)),
                "unset it, or list GPUs that `nvidia-smi -L` shows"};
      }
      return {"the NVIDIA driver finds no GPU",
              "if there is one, check `nvidia-smi` and your access to /dev/nvidia*"};
    case DriverState::stub:
      return {fmt::format("libcuda{} is the toolkit's stub, which supports no version of CUDA, and "
                          "Yoke was built with CUDA {}",
                          in_brackets(driver.library), format_version(driver.runtime_version)),
              fmt::format("take its directory off LD_LIBRARY_PATH or the loader's path, so that a "
                          "driver for CUDA {} is found",
                          major)};
    case DriverState::unloadable:
      return {"the NVIDIA driver cannot be loaded: " + printable(driver.load_error),
              "take that file off LD_LIBRARY_PATH, or reinstall the driver"};
    case DriverState::too_old:
      return {"the NVIDIA driver is too old: " + both_versions(driver),
              fmt::format("install a driver for CUDA {} or later{}", major,
                          driver.version >= 12000
                              ? ", or rebuild Yoke with CUDA " + format_version(driver.version)
                              : "")};
    case DriverState::mismatched:
      return {fmt::format("libcuda{} does not match the NVIDIA kernel module{}: {}",
                          in_brackets(driver.library_release), in_brackets(driver.module_release),
                          both_versions(driver)),
              "reboot if the driver was upgraded, or else take any other libcuda, such as "
              "cuda-compat's, off the loader's path"};
    case DriverState::failed:
      return {
          fmt::format("CUDA cannot start: {}; {}", driver.error, both_versions(driver)),
          "check CUDA_VISIBLE_DEVICES, `nvidia-smi` and `dmesg`, and reload the driver or reboot"};
    case DriverState::usable:
      break;
  }
  return {};
}

Inventory no_gpus(const Driver& driver) {
  const auto [cause, remedy] = explain(driver);
  return {{}, driver.is_unusable() ? cause + "; " + remedy : cause, driver.is_unusable()};
}

}  // namespace yoke::drivers::cuda
