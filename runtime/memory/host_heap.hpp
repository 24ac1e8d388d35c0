#pragma once

#include <atomic>
#include <cstddef>

#include "runtime/memory/allocator.hpp"

namespace yoke::runtime {

/// Takes the host's buffers from the process's heap. Safe to share.
class HostHeap final : public Allocator {
 public:
  explicit HostHeap(std::size_t budget) : budget_(budget) {}

  void* allocate(std::size_t bytes) override;
  void free(void* buffer, std::size_t bytes) override;
  void trim() override;
  bool consolidate(std::size_t aligned_bytes) override { return aligned_bytes <= budget_; }
  [[nodiscard]] std::size_t peak_bytes() const override { return peak_bytes_.load(); }

 private:
  const std::size_t budget_;
  std::atomic<std::size_t> held_bytes_{0};
  std::atomic<std::size_t> peak_bytes_{0};
};

}  // namespace yoke::runtime
