#include "sched_policies/plans/blocking.hpp"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "sched_policies/tuning.hpp"

namespace yoke::sched {
namespace {

using Index = PendingWork::Index;
using Use = PendingWork::Use;

/// The edges of the work, from the other side.
struct Followers {
  explicit Followers(const PendingWork& work)
      : of_task(work.tasks()), of_datum(work.data().size()) {
    for (Index task = 0; task < work.tasks(); ++task) {
      for (const Use use : work.uses(task)) of_datum[use.datum].push_back(task);
      for (const Index before : work.predecessors(task)) of_task[before].push_back(task);
    }
  }

  std::vector<std::vector<Index>> of_task;
  std::vector<std::vector<Index>> of_datum;
};

/// The work between two blocks, or with one growing. A copy can try a block of its own.
class Frontier {
 public:
  /// `effort` counts the steps of all copies.
  Frontier(const PendingWork& work, const Followers& followers, std::size_t& effort)
      : work_(&work),
        followers_(&followers),
        effort_(&effort),
        tasks_(work.tasks()),
        data_(work.data().size()) {
    for (Index task = 0; task < work.tasks(); ++task) {
      tasks_[task].blockers = static_cast<Index>(work.predecessors(task).size());
      set_missing(task, static_cast<Index>(work.uses(task).size()));
      if (tasks_[task].blockers == 0) become_ready(task);
    }
    for (Index datum = 0; datum < data_.size(); ++datum) {
      if (work.data()[datum].resident) load(datum);
    }
  }

  [[nodiscard]] bool done() const { return ready_.empty() && runnable_.empty(); }
  [[nodiscard]] bool has_taken(Index task) const { return tasks_[task].taken; }

  /// A task that a load would leave one datum short counts as `near_miss` of one that it completes.
  /// Returns the block's tasks for each byte that it moves.
  double grow_block(const BlockShape& shape, double near_miss, std::size_t most_effort) {
    const double capacity = shape.capacity;
    const double step = capacity / kChecksOfABlock;
    double next_check = capacity;
    *effort_ += (tasks_.size() + data_.size()) / 8;
    while (take_runnable() && *effort_ < most_effort) {
      if (loaded_bytes_ < capacity * shape.grown_share) grown_part_ = block_.size();
      if (loaded_bytes_ >= next_check && !block_.empty()) {
        if (peak_bytes() >= capacity) break;
        next_check = loaded_bytes_ + step;
      }
      for (const Use use : work_->uses(best_to_load_for(near_miss))) {
        if (!data_[use.datum].loaded) load(use.datum);
      }
    }
    return static_cast<double>(block_.size()) / (1 + loaded_bytes_ + written_bytes_);
  }

  void close_block(std::vector<Index>& order) {
    sort_block();
    order.insert(order.end(), block_.begin(), block_.end());
    block_.clear();
    grown_part_ = 0;
    loaded_bytes_ = written_bytes_ = 0;
    for (const Index datum : std::exchange(loaded_, {})) {
      data_[datum].loaded = data_[datum].written = false;
      for_each_user(datum, [&](Index user) { set_missing(user, tasks_[user].missing + 1); });
    }
  }

 private:
  struct Task {
    Index blockers = 0;  ///< Predecessors not yet taken.
    Index missing = 0;   ///< Data that this block has not loaded.
    bool taken = false;
  };

  struct Datum {
    int lack_one = 0;     ///< Of its users, those that are missing one datum,
    int lack_two = 0;     ///< and two.
    Index uses_left = 0;  ///< This and `live` are for `peak_bytes`.
    bool live = false;
    bool loaded = false;
    bool written = false;
  };

  [[nodiscard]] double bytes_of(Index datum) const { return work_->data()[datum].bytes; }

  template <class Visitor>
  void for_each_user(Index datum, Visitor visit) {
    *effort_ += followers_->of_datum[datum].size();
    for (const Index user : followers_->of_datum[datum]) {
      if (!tasks_[user].taken) visit(user);
    }
  }

  void set_missing(Index task, Index missing) {
    const Index before = std::exchange(tasks_[task].missing, missing);
    if (std::min(before, missing) > 2) return;
    const auto change_at = [&](Index count) {
      return (missing == count ? 1 : 0) - (before == count ? 1 : 0);
    };
    for (const Use use : work_->uses(task)) {
      data_[use.datum].lack_one += change_at(1);
      data_[use.datum].lack_two += change_at(2);
    }
    *effort_ += work_->uses(task).size();
  }

  void become_ready(Index task) {
    (tasks_[task].missing == 0 ? runnable_ : ready_).push_back(task);
  }

  void load(Index datum) {
    data_[datum].loaded = true;
    loaded_.push_back(datum);
    loaded_bytes_ += bytes_of(datum);
    for_each_user(datum, [&](Index user) {
      set_missing(user, tasks_[user].missing - 1);
      if (tasks_[user].missing == 0 && tasks_[user].blockers == 0) runnable_.push_back(user);
    });
  }

  /// Adds to the block all that needs no load. Returns whether any task is left.
  bool take_runnable() {
    for (std::size_t taken = 0; taken < runnable_.size();) {
      const Index task = runnable_[taken++];
      tasks_[task].taken = true;
      block_.push_back(task);
      for (const Use use : work_->uses(task)) {
        if (use.writes && !std::exchange(data_[use.datum].written, true))
          written_bytes_ += bytes_of(use.datum);
      }
      for (const Index next : followers_->of_task[task]) {
        if (--tasks_[next].blockers == 0) become_ready(next);
      }
    }
    runnable_.clear();
    std::erase_if(ready_, [&](Index task) { return tasks_[task].taken; });
    return !ready_.empty();
  }

  /// Of equals, the oldest.
  Index best_to_load_for(double near_miss) {
    constexpr double kTie = 1e-9;
    Index best = ready_.front();
    double best_score = 0;
    for (const Index task : ready_) {
      double gain = kWorthOfALoneTask;
      double bytes = 0;
      for (const Use use : work_->uses(task)) {
        const Datum& datum = data_[use.datum];
        if (datum.loaded) continue;
        gain += datum.lack_one + near_miss * datum.lack_two;
        bytes += bytes_of(use.datum);
      }
      *effort_ += work_->uses(task).size();
      const double score = gain / (bytes * tasks_[task].missing);
      if (score > best_score * (task < best ? 1 - kTie : 1 + kTie)) {
        best = task;
        best_score = score;
      }
    }
    return best;
  }

  void sort_block() {
    std::sort(block_.begin() + static_cast<std::ptrdiff_t>(grown_part_), block_.end());
  }

  double peak_bytes() {
    sort_block();
    for (const Index task : block_) {
      for (const Use use : work_->uses(task)) ++data_[use.datum].uses_left;
      *effort_ += 4 * work_->uses(task).size();
    }
    double live_bytes = 0;
    double peak = 0;
    for (const Index task : block_) {
      for (const Use use : work_->uses(task)) {
        if (!std::exchange(data_[use.datum].live, true)) live_bytes += bytes_of(use.datum);
      }
      peak = std::max(peak, live_bytes);
      for (const Use use : work_->uses(task)) {
        if (--data_[use.datum].uses_left > 0) continue;
        data_[use.datum].live = false;
        live_bytes -= bytes_of(use.datum);
      }
    }
    return peak;
  }

  const PendingWork* work_;
  const Followers* followers_;
  std::size_t* effort_;
  std::vector<Task> tasks_;
  std::vector<Datum> data_;
  std::vector<Index> ready_;     ///< But for their data.
  std::vector<Index> runnable_;  ///< With their data.

  // The growing block.
  std::vector<Index> block_;
  std::size_t grown_part_ = 0;
  std::vector<Index> loaded_;
  double loaded_bytes_ = 0;
  double written_bytes_ = 0;
};

}  // namespace

BlockedOrder order_in_blocks(const PendingWork& work, const BlockShape& shape) {
  std::size_t effort = 0;
  const Followers followers(work);
  Frontier frontier(work, followers, effort);
  BlockedOrder order;
  while (!frontier.done() && effort < kMostBlockingEffort) {
    std::optional<Frontier> best;
    double best_yield = 0;
    for (const double near_miss : kNearMissWeights) {
      Frontier trial = frontier;
      const double yield = trial.grow_block(shape, near_miss, kMostBlockingEffort);
      if (best && yield <= best_yield) continue;
      best = std::move(trial);
      best_yield = yield;
    }
    if (best) frontier = std::move(*best);
    frontier.close_block(order.tasks);
  }
  order.blocked = order.tasks.size();
  for (Index task = 0; task < work.tasks(); ++task) {
    if (!frontier.has_taken(task)) order.tasks.push_back(task);
  }
  return order;
}

}  // namespace yoke::sched
