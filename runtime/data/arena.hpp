#pragma once

#include <cstddef>
#include <map>
#include <mutex>
#include <set>
#include <utility>

#include "drivers/device.hpp"

namespace yoke::runtime {

/// Carves a GPU's buffers out of large chunks, because allocating from the device is slow and
/// freeing can stall it. It grows on demand, takes the best fit and merges free neighbours.
class Arena {
 public:
  explicit Arena(drivers::Device& device) : device_(device) {}

  /// Null if the device has no room. Only the device's worker may call this.
  void* allocate(std::size_t bytes);
  /// Any thread may call this, once nothing on the device uses the buffer.
  void free(void* buffer, std::size_t bytes);
  /// Gives unused chunks back to the device. Only the device's worker may call this.
  void trim();

 private:
  void* carve(std::size_t size);
  bool grow(std::size_t size);
  void add_gap(std::byte* start, std::size_t size);
  void remove_gap(std::byte* start, std::size_t size);

  drivers::Device& device_;
  std::size_t reserved_bytes_ = 0;
  std::mutex mutex_;
  std::map<std::byte*, std::size_t> chunks_;
  std::map<std::byte*, std::size_t> gaps_by_address_;
  std::set<std::pair<std::size_t, std::byte*>> gaps_by_size_;
};

}  // namespace yoke::runtime
