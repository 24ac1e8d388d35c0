// Giving managed host memory back to the program at the end of a wait.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "runtime/graph/submit_lock.hpp"
#include "runtime/submit/ordering/reductions.hpp"
#include "runtime/submit/ordering/submission.hpp"
#include "support/threads/clock.hpp"

namespace yoke::runtime {

/// Which tasks a wait covered.
struct Cover {
  std::uint64_t newest;    ///< The id of the newest of them.
  bool is_groups = false;  ///< A group's wait has ended the reductions of its tasks already.
};

/// Adds the tasks that hand memory back for one wait, called its *steps*. They finish reductions,
/// bring data home and invalidate its other copies. The wait must never depend on tasks that it
/// does not cover. So elements that a pending task reads only become readable, and those that one
/// writes are left alone.
class HandBack {
 public:
  HandBack(Submission& submission, Reductions& reductions, bool has_gpus, Cover cover)
      : submission_(submission),
        reductions_(reductions),
        has_gpus_(has_gpus),
        newest_(cover.newest),
        newest_contribution_(cover.is_groups ? 0 : cover.newest) {}

  /// Returns whether the elements will be wholly the program's once `steps` have ended.
  bool add(Whole& whole, const Box& box) YOKE_REQUIRES(kSubmitLock);
  /// Call it after the last `add`.
  void finish() YOKE_REQUIRES(kSubmitLock);
  /// Adds an existing task to the steps. Returns false instead if the task `is_held_up`.
  bool await(TaskRef task);

  [[nodiscard]] const std::vector<TaskRef>& steps() const { return steps_; }
  /// The handles that this wait and an earlier one both took off a GPU. Valid under the lock.
  [[nodiscard]] const std::vector<const Handle*>& repeats() const { return repeats_; }

 private:
  /// The tasks of one handle that the wait does not cover.
  enum class Pending : std::uint8_t { none, readers, writer };
  struct Outcome {
    Pending pending = Pending::none;
    std::size_t first_step = 0;  ///< These steps may write the handle, as a reduction's do.
    std::size_t end_of_steps = 0;
  };
  /// The lent elements of one whole, where closing its handles does not bring them all home.
  struct Elements {
    Whole& whole;
    std::vector<Box> unused{};  ///< By any pending task.
    std::vector<Box> read{};    ///< By some, and written by none.
    std::vector<TaskRef> writes{};
  };

  Pending find_pending(Handle& handle) YOKE_REQUIRES(kSubmitLock);
  void close(Handle& handle) YOKE_REQUIRES(kSubmitLock);
  /// Requires that `overlapping_` lists the handles that overlap the box. The steps from
  /// `first_step` on are those of removed parts.
  void note_elements(Whole& whole, const Box& box, std::size_t first_step);
  /// Brings some elements home, from whichever buffers have them.
  void flush(const Elements& elements, std::vector<Box> boxes, Access access)
      YOKE_REQUIRES(kSubmitLock);
  bool await_former_parts(TaskRef join);
  /// Whether the task is one of the program's pending tasks or guards, or has to wait for one.
  bool is_held_up(TaskRef task);
  bool any_held_up(const std::vector<TaskRef>& tasks);

  Submission& submission_;
  Reductions& reductions_;
  const bool has_gpus_;
  const std::uint64_t newest_;
  const std::uint64_t newest_contribution_;
  std::vector<Handle*> overlapping_;
  std::unordered_map<const Handle*, Outcome> outcomes_;
  std::map<std::uint64_t, Elements> elements_;            ///< By the whole's serial number.
  std::unordered_map<std::uint64_t, bool> former_parts_;  ///< Results of `await_former_parts`.
  std::unordered_set<std::uint64_t> followed_;            ///< The tasks that it has visited.
  /// Results of `is_held_up` by task id. The second map is for tasks that a reduction's step
  /// follows.
  std::array<std::unordered_map<std::uint64_t, bool>, 2> held_up_;
  std::vector<TaskRef> steps_;
  std::vector<const Handle*> repeats_;
};

/// Finds out when a run spends much of its time on handing the same data back again and again.
/// Requires the submit lock.
class HandBackCost {
 public:
  /// For a wait that began to hand back at `start`, and whose data will take `upload_us` to return
  /// to the GPU. Returns true once, when the program should be warned.
  bool add(Clock::time_point start, double upload_us);

 private:
  Clock::time_point first_;
  std::size_t waits_ = 0;
  double us_ = 0;
  bool warned_ = false;
};

}  // namespace yoke::runtime
