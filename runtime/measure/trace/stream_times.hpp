#pragma once

#include <cstddef>
#include <optional>

#include "runtime/measure/trace/records.hpp"

namespace yoke::trace {

/// Works out when each of a stream's operations ran, from the few times that its device measured.
/// The results are in order, never overlap, and start no earlier than their calls.
class StreamTimes {
 public:
  /// The device's timing of a run of operations: a `drivers::Sighting`, in stamps.
  struct Sighting {
    std::size_t operations = 1;
    std::optional<Stamp> start{};
    Stamp end = 0;
    std::optional<Stamp> lag{};
  };

  struct Span {
    Stamp start;
    Stamp end;
    bool interpolated;  ///< The device did not measure it alone.
  };

  explicit StreamTimes(Stamp microsecond) : microsecond_(microsecond) {}

  [[nodiscard]] bool needs_sighting() const { return left_ == 0; }
  /// `now` is when the host learned of it.
  void take(const Sighting& sighting, Stamp now);
  /// For the next operation of the sighting, whose length a model has `predicted`.
  Span place(const Call& call, Stamp predicted);

 private:
  Stamp microsecond_;
  Sighting sighting_;
  std::size_t left_ = 0;
  Stamp lag_ = 0;
  Stamp free_since_ = 0;
};

}  // namespace yoke::trace
