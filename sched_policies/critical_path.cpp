// `history` with no GPU, where only the order is left to decide. Long jobs share one queue, in
// order of critical path. Short jobs and new children go to the cores' own queues, which cost less.
#include <algorithm>
#include <atomic>
#include <utility>
#include <vector>

#include "sched_policies/fair_queue.hpp"
#include "sched_policies/patience.hpp"
#include "sched_policies/policies.hpp"
#include "sched_policies/stealing_queues.hpp"

namespace yoke::sched {
namespace {

class CriticalPath final : public Policy {
 public:
  explicit CriticalPath(unsigned cpus)
      : long_us_(std::max(kLongTaskUs, kLongTaskUsForEachCore * cpus)),
        cores_(cpus),
        own_queues_(cpus),
        patience_(cpus),
        shared_(kOvertakingsForEachCore * cpus) {}

  bool bind(Job& job) override {
    job.booked_us = static_cast<float>(core_us(job));
    job.is_booked = job.priority != 0 || job.booked_us >= long_us_;
    return true;
  }

  // A core keeps one job at most. If it could keep a long one and a short one, it keeps the short.
  Wake push(Job& job, std::optional<WorkerId> releaser) override {
    const bool is_new_child = job.generation > 0 && !releaser && job.priority == 0;
    if (!job.is_booked || is_new_child) {
      const bool shared_long = releaser && share_kept_long(*releaser);
      return {.any_cpu = own_queues_.push(job, releaser) || shared_long};
    }
    Job* spare = &job;
    if (releaser && job.priority == 0 && !own_queues_.has_kept(*releaser)) {
      Job*& kept = cores_[*releaser].kept;
      if (kept == nullptr || Urgency(job) < Urgency(*kept)) std::swap(kept, spare);
    }
    if (spare != nullptr) share(*spare);
    return {.any_cpu = spare != nullptr};
  }

  Job* pop(WorkerId worker) override {
    Core& core = cores_[worker];
    if (core.kept != nullptr && may_follow_chain(core)) {
      core.chain_us += core.kept->booked_us;
      return std::exchange(core.kept, nullptr);
    }
    share_kept_long(worker);
    const Demand demand = front_.demand.load();
    if (demand == Demand::urgent || (demand == Demand::normal && shared_goes_first(worker))) {
      own_queues_.share_kept(worker);
      if (Job* const job = pop_shared(worker)) return job;
    }
    Job* const job = own_queues_.pop(worker);
    if (job == nullptr) return pop_shared(worker);
    core.chain_us = job->booked_us;
    core.own_us += std::max(job->booked_us, kLeastTaskUs);
    core.last_own = Urgency(*job);
    if (demand == Demand::normal) patience_.pass_over(worker, *job);
    return job;
  }

  Wake delayed(WorkerId worker) override {
    return {.any_cpu = share_kept_long(worker) || own_queues_.share_kept(worker)};
  }

  [[nodiscard]] bool uses_ranks() const override { return true; }
  [[nodiscard]] bool has_choices() const override { return front_.demand.load() != Demand::none; }

  Reconsidered reconsider() override {
    const Hold lock(lock_);
    const bool has_more = shared_.reorder(kRefreshSlice);
    publish_front();
    return {{}, has_more};
  }

 private:
  struct alignas(kCacheLine) Core {
    Job* kept = nullptr;  ///< A long one.
    float chain_us = 0;   ///< Of the jobs that it has run since it last took one from a queue.
    float own_us = 0;     ///< Of those from its own queues since it last took a shared one.
    unsigned shared_in_a_row = 0;
    std::optional<Urgency> last_own;
  };

  /// What cores know of the shared queue's first job without taking the lock.
  struct Front {
    std::atomic<Demand> demand{Demand::none};
    std::atomic<bool> submits_tasks{false};
    std::atomic<float> rank{0};
    std::atomic<float> rank_to_keep{0};  ///< The least for which a core may stay with its chain.
    std::atomic<std::uint64_t> sequence{0};
  };

  [[nodiscard]] bool may_follow_chain(const Core& core) const {
    return core.chain_us < kLongTurnUs && front_.demand.load() != Demand::urgent &&
           core.kept->rank.load(std::memory_order_relaxed) >=
               front_.rank_to_keep.load(std::memory_order_relaxed);
  }

  /// The job that the core last took from its own queues stands for those that are still there.
  bool shared_goes_first(WorkerId worker) {
    Core& core = cores_[worker];
    if (front_.submits_tasks.load(std::memory_order_relaxed) &&
        !own_queues_.may_start_tree(worker)) {
      return false;
    }
    if (core.own_us < kShortWorkBetweenLongUs || !core.last_own) {
      // A child may be long, so it does not slip in after each job, as short jobs do.
      return !own_queues_.has_kept(worker) && own_queues_.waiting_children(worker) > 0 &&
             ++core.shared_in_a_row % kMostLongTasksBeforeChild != 0;
    }
    // Without a rank to go by, the older goes first, as it would under `eager`.
    const bool is_more_urgent =
        core.last_own->rank > 0
            ? front_.rank.load(std::memory_order_relaxed) > core.last_own->rank
            : front_.sequence.load(std::memory_order_relaxed) < core.last_own->sequence;
    return is_more_urgent || patience_.has_run_out();
  }

  bool share_kept_long(WorkerId worker) {
    Job*& kept = cores_[worker].kept;
    if (kept == nullptr) return false;
    share(*std::exchange(kept, nullptr));
    return true;
  }

  void share(Job& job) {
    Hold lock(lock_);
    const bool has_room = shared_.push(job);
    publish_front();
    lock.unlock();
    if (!has_room) own_queues_.push(job, std::nullopt);
  }

  Job* pop_shared(WorkerId worker) {
    if (!has_choices()) return nullptr;
    Hold lock(lock_);
    Job* const job = shared_.pop();
    publish_front();
    lock.unlock();
    if (job == nullptr) return nullptr;
    cores_[worker].chain_us = job->booked_us;
    cores_[worker].own_us = 0;
    patience_.serve(*job);
    if (job->model->submits_tasks()) own_queues_.start_tree(worker);
    return job;
  }

  void publish_front() YOKE_REQUIRES(lock_) {
    const Demand demand = shared_.empty() ? Demand::none : demand_of(shared_.front());
    float rank_to_keep = 0;
    if (demand == Demand::normal) {
      const Urgency& urgency = shared_.front_urgency();
      const double work_us = shared_.us() / static_cast<double>(cores_.size());
      if (kCoreWorkOverPath * urgency.rank > work_us) rank_to_keep = urgency.rank - kRankSlackUs;
      front_.submits_tasks.store(shared_.front().model->submits_tasks(), std::memory_order_relaxed);
      front_.rank.store(urgency.rank, std::memory_order_relaxed);
      front_.sequence.store(urgency.sequence, std::memory_order_relaxed);
    }
    front_.rank_to_keep.store(rank_to_keep, std::memory_order_relaxed);
    if (front_.demand.load(std::memory_order_relaxed) != demand) front_.demand.store(demand);
  }

  const double long_us_;
  std::vector<Core> cores_;
  StealingQueues own_queues_;
  Patience patience_;
  alignas(kCacheLine) Front front_;
  alignas(kCacheLine) SpinLock lock_;
  FairQueue shared_ YOKE_GUARDED_BY(lock_);
};

}  // namespace

std::unique_ptr<Policy> make_critical_path(const Workers& workers, const DataLocator& /*locator*/) {
  return std::make_unique<CriticalPath>(workers.cpus);
}

}  // namespace yoke::sched
