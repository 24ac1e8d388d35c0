#pragma once

#include <cstddef>
#include <vector>
#include <yoke/pinned_allocator.hpp>

namespace bench {

enum class Memory { pinned, plain };

/// Elements with unspecified values, from Yoke's allocator or in a plain std::vector.
template <class T>
class HostBuffer {
 public:
  HostBuffer(std::size_t size, Memory memory)
      : plain_(memory == Memory::plain ? size : 0),
        pinned_(memory == Memory::pinned ? yoke::PinnedAllocator<T>().allocate(size) : nullptr),
        size_(size) {}
  HostBuffer(const HostBuffer&) = delete;
  HostBuffer& operator=(const HostBuffer&) = delete;
  ~HostBuffer() {
    if (pinned_ != nullptr) yoke::PinnedAllocator<T>().deallocate(pinned_, size_);
  }

  T* data() { return pinned_ != nullptr ? pinned_ : plain_.data(); }

 private:
  std::vector<T> plain_;
  T* pinned_;
  std::size_t size_;
};

}  // namespace bench
