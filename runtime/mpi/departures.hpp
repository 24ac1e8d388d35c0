// What is left of runtimes that this rank has destroyed, while other ranks may not have.
#pragma once

#include <chrono>
#include <memory>

namespace yoke::mpi::detail {

struct Station;

/// Takes over a Station whose tasks have all ended, in its journal's last call. In the background
/// it goes on answering the other ranks, until all have made that call or are found to differ.
/// Unless `breakage_is_known`, it warns if the runtime turns out broken.
void depart(std::shared_ptr<Station> station, bool breakage_is_known);

/// For when the ranks have met to start another runtime. It frees the Stations that are done, and
/// no earlier difference between the ranks counts any more.
void forget_departures();

/// Waits for all and frees them. Returns false if the ranks of one were found to differ and the
/// program was never told: the other ranks may then be waiting for this one in their own calls.
bool finish_departures();

/// For an exit that may not finalise MPI. It waits for at most `grace`, and then makes no MPI call
/// until `finish_departures`, since libraries that are being unloaded cannot take one.
void pause_departures(std::chrono::milliseconds grace);

}  // namespace yoke::mpi::detail
