#include "runtime/mpi/departures.hpp"

#include <future>
#include <list>
#include <tuple>
#include <utility>

#include "runtime/mpi/station.hpp"
#include "support/text.hpp"
#include "support/threads/mutex.hpp"

namespace yoke::mpi::detail {
namespace {

class Departure {
 public:
  Departure(std::shared_ptr<Station> station, bool breakage_is_known)
      : station_(std::move(station)), is_excused_(breakage_is_known) {
    thread_ = Thread([this, breakage_is_known] { run(breakage_is_known); });
  }
  Departure(const Departure&) = delete;
  Departure& operator=(const Departure&) = delete;
  // The Station may live on in a handle, beyond MPI's own life.
  ~Departure() {
    thread_.join();
    station_->communicator.free();
  }

  [[nodiscard]] bool is_done_by(std::chrono::steady_clock::time_point deadline) const {
    return done_.wait_until(deadline) == std::future_status::ready;
  }
  void pause() { station_->progress_thread->pause(); }
  void resume() { station_->progress_thread->resume(); }
  void excuse() { is_excused_ = true; }

  /// As `finish_departures`.
  bool finish() {
    done_.wait();
    const Fault* const breakage = station_->progress_thread->exchange().breakage();
    return is_excused_ || breakage == nullptr || breakage->code != ErrorCode::ranks_differ;
  }

 private:
  void run(bool breakage_is_known) {
    try {
      std::ignore = station_->agree(std::nullopt);
    } catch (const std::exception& error) {
      if (!breakage_is_known) warn(std::string("nobody waited for this failure: ") + error.what());
    }
    station_->progress_thread->finish();
    end_.set_value();
  }

  std::shared_ptr<Station> station_;
  bool is_excused_;
  std::promise<void> end_;
  std::future<void> done_ = end_.get_future();
  Thread thread_;
};

struct Departures {
  Mutex mutex;
  std::list<Departure> all YOKE_GUARDED_BY(mutex);
  bool paused YOKE_GUARDED_BY(mutex) = false;
};

/// Never destroyed, since a global runtime may outlive it.
Departures& departures() {
  static auto* const state = new Departures;
  return *state;
}

}  // namespace

void depart(std::shared_ptr<Station> station, bool breakage_is_known) {
  station->progress_thread->make_way_for_program();
  Departures& state = departures();
  const Hold lock(state.mutex);
  Departure& departure = state.all.emplace_back(std::move(station), breakage_is_known);
  if (state.paused) departure.pause();
}

void forget_departures() {
  Departures& state = departures();
  const Hold lock(state.mutex);
  state.all.remove_if([](const Departure& departure) { return departure.is_done_by({}); });
  for (Departure& departure : state.all) departure.excuse();
}

bool finish_departures() {
  Departures& state = departures();
  const Hold lock(state.mutex);
  if (std::exchange(state.paused, false)) {
    for (Departure& departure : state.all) departure.resume();
  }
  bool in_step = true;
  for (Departure& departure : state.all) in_step = departure.finish() && in_step;
  state.all.clear();
  return in_step;
}

void pause_departures(std::chrono::milliseconds grace) {
  const auto deadline = std::chrono::steady_clock::now() + grace;
  Departures& state = departures();
  const Hold lock(state.mutex);
  state.paused = true;
  for (Departure& departure : state.all) {
    if (!departure.is_done_by(deadline)) departure.pause();
  }
}

}  // namespace yoke::mpi::detail
