#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "drivers/device.hpp"
#include "runtime/platform/routes.hpp"

namespace yoke::runtime {

/// What the test of peer links needs from the driver. GPUs are counted from 0.
struct PeerAccess {
  unsigned gpus = 0;
  /// Lets GPU `to` copy straight from GPU `from`. Gives the link's rank, if the driver has a link.
  std::function<std::optional<unsigned>(unsigned from, unsigned to)> enable;
  /// Gives a device for the test alone, or throws an Error.
  std::function<std::unique_ptr<drivers::Device>(unsigned gpu)> open;
};

/// Returns the links between GPUs that a test pattern has crossed intact, and warns of the others.
/// The test is needed because an IOMMU can drop such copies with no error. It changes the calling
/// thread's current device.
Routes test_peer_links(const PeerAccess& access);

}  // namespace yoke::runtime
