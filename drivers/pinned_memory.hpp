#pragma once

namespace yoke::drivers {

/// Pins what `PinnedAllocator` handed out while the process used no GPU. Call it once one is open.
void pin_earlier_allocations();

}  // namespace yoke::drivers
