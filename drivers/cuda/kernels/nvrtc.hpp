// NVIDIA's compiler library. It is loaded on demand, and declared here so that no header is needed.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "drivers/cuda/kernels/kernel_source.hpp"

namespace yoke::drivers::cuda {

class Nvrtc {
 public:
  /// Loads the newest from these directories that the driver can use, or failing that any. An empty
  /// directory stands for the loader's own path. `driver_version` is 13000 for CUDA 13.0, and 0 for
  /// no driver. Throws an Error that says where it looked.
  static Nvrtc load(std::span<const std::filesystem::path> directories, int driver_version);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// "13.0".
  [[nodiscard]] std::string version() const;
  /// Tells builds of the library apart, which the version alone does not.
  [[nodiscard]] std::string identity() const;
  /// The cause and the remedy, if such a driver cannot load its cubins.
  [[nodiscard]] std::optional<std::string> why_too_new(int driver_version) const;

  /// Gives a cubin, or PTX for a card that it does not know. Throws an Error with the log.
  [[nodiscard]] KernelBinary compile(const KernelSource& source, int capability) const;

 private:
  explicit Nvrtc(void* library);

  [[nodiscard]] std::string architecture_option(int capability) const;
  [[nodiscard]] std::vector<std::string> options_for(const KernelSource& source,
                                                     int capability) const;

  void* library_;  ///< It stays loaded.
  std::filesystem::path path_;
  int major_ = 0;
  int minor_ = 0;
};

struct NvrtcSearch {
  std::optional<Nvrtc> found;
  std::string why_none;  ///< With the remedy. Set if none was found.
};

/// The one that source kernels use. It is looked for once.
const NvrtcSearch& find_nvrtc();

/// 13000 for a driver that supports CUDA 13.0. 0 if there is none, or in a build without CUDA.
int supported_cuda_version();

}  // namespace yoke::drivers::cuda
