// What is installed for CUDA, and why it may not serve. A build without CUDA implements this too.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "drivers/cuda/library/cuda_driver.hpp"

namespace yoke::drivers::cuda {

inline constexpr const char* kDriverLibrary = "libcuda.so.1";

enum class DriverState {
  not_built,  ///< Yoke was built without CUDA.
  absent,
  no_device,
  usable,
  stub,
  unloadable,
  too_old,
  mismatched,  ///< The library does not go with the kernel module.
  failed,
};

/// CUDA's versions are 1000 * major + 10 * minor, or 0 if unknown. Unknown text is empty.
struct Driver {
  DriverState state = DriverState::not_built;
  int runtime_version = 0;
  int version = 0;  ///< The latest CUDA that the driver supports.
  int gpus = 0;
  std::string error{};
  std::string library{};          ///< The path of libcuda.
  std::string library_release{};  ///< Such as 580.65.06.
  std::string module_release{};
  std::optional<std::string> visible_devices{};  ///< CUDA_VISIBLE_DEVICES.
  std::string load_error{};  ///< Set if there is a libcuda, and it cannot be loaded.

  /// Whether there is a driver, and it cannot be used.
  [[nodiscard]] bool is_unusable() const { return state >= DriverState::stub; }
};

Driver inspect_driver();

/// Fills in what files and the environment say, and CUDA does not.
void add_system_facts(Driver& driver);

/// Printable.
struct Explanation {
  std::string cause;
  std::string remedy;
};

/// Why a driver gives no GPUs. Empty for a usable one.
Explanation explain(const Driver& driver);
/// What `list_gpus` gives for a driver that is not usable.
Inventory no_gpus(const Driver& driver);

/// "13.0".
std::string format_version(int version);

/// Loads a library as a run would, and gives its path, or an empty one. It stays loaded.
std::filesystem::path find_library(const char* name);

struct CardCheck {
  std::string model;
  int architecture = 0;
  std::string kernel_error{};  ///< Set if the library has no kernel that the card can run.
};

/// Makes the GPU current on the calling thread.
CardCheck inspect_card(int ordinal);

/// Pins this much new memory as `pin` would, and frees it. Gives the error, or empty text.
std::string try_pinning(std::size_t bytes);

}  // namespace yoke::drivers::cuda
