#pragma once

#include <cstddef>
#include <memory_resource>
#include <new>

namespace yoke {

/// Keeps a container's freed nodes for its next ones. Not synchronised.
class NodePool : public std::pmr::unsynchronized_pool_resource {
 public:
  NodePool() : unsynchronized_pool_resource(&own_new()) {}

 private:
  /// The standard resource calls `new` inside the C++ library, where it does not draw on the
  /// reserve of memory_reserve.hpp.
  class OwnNew final : public std::pmr::memory_resource {
    void* do_allocate(std::size_t bytes, std::size_t alignment) override {
      return ::operator new(bytes, std::align_val_t{alignment});
    }
    void do_deallocate(void* memory, std::size_t /*bytes*/, std::size_t alignment) override {
      ::operator delete(memory, std::align_val_t{alignment});
    }
    [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
      return this == &other;
    }
  };

  static OwnNew& own_new() {
    static auto* const resource = new OwnNew;  // Never destroyed, since a runtime may be static.
    return *resource;
  }
};

}  // namespace yoke
