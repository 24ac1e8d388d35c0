#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "drivers/device.hpp"
#include "runtime/platform/routes.hpp"

namespace yoke::runtime {

/// A machine's GPUs, counted from 0.
struct PeerAccess {
  unsigned gpus = 0;
  /// Lets GPU `to` copy straight from GPU `from`. Gives the link's rank, if the driver has a link.
  std::function<std::optional<unsigned>(unsigned from, unsigned to)> enable;
  /// Gives a device for the test alone, or throws an Error.
  std::function<std::unique_ptr<drivers::Device>(unsigned gpu)> open;
};

/// The links that a test pattern has crossed intact: an IOMMU can drop a peer's copies with no
/// error. It warns of the others. Call it on a thread whose current device may change.
Routes test_peer_links(const PeerAccess& access);

}  // namespace yoke::runtime
