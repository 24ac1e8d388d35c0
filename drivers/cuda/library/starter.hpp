// Which process started CUDA. In a child of that one, CUDA's calls may fail, hang or lie.
#pragma once

#include <atomic>

#include "support/threads/fork.hpp"

namespace yoke::drivers::cuda {

class Starter {
 public:
  static void claim() { generation_.store(fork_generation() + 1); }
  static bool was_an_ancestor() {
    const unsigned starter = generation_.load();
    return starter != 0 && starter != fork_generation() + 1;
  }

 private:
  static inline constinit std::atomic<unsigned> generation_{0};  ///< Counted from 1, or else 0.
};

}  // namespace yoke::drivers::cuda
