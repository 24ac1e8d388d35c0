#pragma once

#include <limits>
#include <optional>
#include <vector>

#include "sched_policies/policy.hpp"

namespace yoke::runtime {

using sched::kHost;
using sched::Node;

/// How far each memory is from each other. Every GPU has a link to the host.
class Routes {
 public:
  explicit Routes(unsigned gpus = 0)
      : nodes_(1 + gpus), peer_ranks_(std::size_t{nodes_} * nodes_) {}

  [[nodiscard]] unsigned nodes() const { return nodes_; }

  /// Lets GPU `to` copy straight from GPU `from`. A lower rank is a better link.
  void connect(Node from, Node to, unsigned rank) { peer_ranks_[index(from, to)] = rank; }

  [[nodiscard]] bool is_direct(Node from, Node to) const { return distance(from, to) <= kHostLink; }

  /// Good only for comparing sources: peers come first, then the host's link, then two links.
  [[nodiscard]] unsigned distance(Node from, Node to) const {
    if (from == kHost || to == kHost) return kHostLink;
    return peer_ranks_[index(from, to)].value_or(kHostLink + 1);
  }

 private:
  static constexpr unsigned kHostLink = std::numeric_limits<unsigned>::max() - 1;

  [[nodiscard]] std::size_t index(Node from, Node to) const {
    return std::size_t{from} * nodes_ + to;
  }

  unsigned nodes_;
  std::vector<std::optional<unsigned>> peer_ranks_;
};

}  // namespace yoke::runtime
