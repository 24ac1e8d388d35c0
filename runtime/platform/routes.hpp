#pragma once

#include <limits>
#include <vector>

#include "runtime/platform/memory_node.hpp"

namespace yoke::runtime {

/// How far each memory is from each other. Every GPU has a link to the host, and can copy within
/// its own memory.
class Routes {
 public:
  explicit Routes(unsigned gpus = 0)
      : nodes_(1 + gpus), distances_(std::size_t{nodes_} * nodes_, kTwoLinks) {
    for (Node gpu = 1; gpu < nodes_; ++gpu) {
      distances_.at(index(gpu, gpu)) = 0;
      distances_.at(index(gpu, kHost)) = distances_.at(index(kHost, gpu)) = kHostLink;
    }
  }

  [[nodiscard]] unsigned nodes() const { return nodes_; }

  /// Lets GPU `to` copy straight from GPU `from`. A lower rank is a better link.
  void connect(Node from, Node to, unsigned rank) { distances_[index(from, to)] = 1 + rank; }

  [[nodiscard]] bool is_direct(Node from, Node to) const { return distance(from, to) < kTwoLinks; }

  /// Good only for comparing sources. The same GPU is nearest, then its peers, and then the host.
  [[nodiscard]] unsigned distance(Node from, Node to) const { return distances_[index(from, to)]; }

 private:
  static constexpr unsigned kTwoLinks = std::numeric_limits<unsigned>::max();
  static constexpr unsigned kHostLink = kTwoLinks - 1;

  [[nodiscard]] std::size_t index(Node from, Node to) const {
    return std::size_t{from} * nodes_ + to;
  }

  unsigned nodes_;
  std::vector<unsigned> distances_;
};

}  // namespace yoke::runtime
