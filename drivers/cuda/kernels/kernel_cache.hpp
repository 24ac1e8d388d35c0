// Compiled source kernels on disk. Nothing here fails: at worst a kernel is compiled again.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>

#include "drivers/cuda/kernels/kernel_source.hpp"

namespace yoke::drivers::cuda {

inline constexpr const char* kKernelCacheVariable = "YOKE_KERNEL_CACHE";

/// From the environment. Empty if there is no home.
std::filesystem::path kernel_cache_directory();

/// A file holds its whole key and a checksum, and is replaced in one step, so processes need no
/// lock.
class KernelCache {
 public:
  /// With an empty path, it keeps nothing. Past `most_bytes`, the oldest files go.
  explicit KernelCache(std::filesystem::path directory, std::uintmax_t most_bytes = 256U << 20U)
      : directory_(std::move(directory)), most_bytes_(most_bytes) {}

  [[nodiscard]] std::optional<KernelBinary> find(const std::string& key) const;
  /// Warns once if it cannot.
  void store(const std::string& key, const KernelBinary& binary) const;

 private:
  [[nodiscard]] std::filesystem::path path_of(const std::string& key) const;
  void trim() const;

  std::filesystem::path directory_;
  std::uintmax_t most_bytes_;
};

}  // namespace yoke::drivers::cuda
