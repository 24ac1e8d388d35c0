// `history`: a ready job queues where it is cheapest, copies included, in order of critical path.
// An idle device takes from the tail of another's queue only if it would finish the job first.
// docs/scheduling.md gives the rules in full.
#include <algorithm>
#include <atomic>
#include <iterator>
#include <limits>
#include <mutex>
#include <unordered_map>

#include "sched_policies/policies.hpp"
#include "sched_policies/ranked_queue.hpp"
#include "sched_policies/stealing_queues.hpp"
#include "support/spin_lock.hpp"

namespace yoke::sched {
namespace {

/// What driving a GPU adds to each task. No GPU can improve on a shorter CPU task.
constexpr double kGpuOverheadUs = 5;
/// A CPU task this short is not worth a decision.
constexpr double kShortUs = 15;
/// The share of a codelet's time that may go to retrying a device known by cold timings alone.
constexpr double kRetryShare = 0.05;
/// How many jobs a thief looks at, from the tail of a queue.
constexpr unsigned kStealDepth = 8;

class History final : public Policy {
 public:
  History(const Workers& workers, const DataLocator& locator)
      : workers_(workers), locator_(locator), short_jobs_(workers.cpus), places_(workers.nodes()) {}

  bool bind(Job& job) override {
    job.is_trial = false;
    job.is_booked = !is_short(job);
    if (!job.is_booked) return true;
    const std::lock_guard lock(lock_);
    book(job, choose_node(job));
    return job.place == kHost;
  }

  Wake push(Job& job, std::optional<WorkerId> releaser) override {
    if (!job.is_booked) return {.any_cpu = short_jobs_.push(job, releaser)};
    const std::lock_guard lock(lock_);
    places_[job.place].queue.push(job);
    return {.any_cpu = publish_cpu_work(), .all_gpus = job.on_gpu};
  }

  Job* pop(WorkerId worker) override {
    if (!workers_.is_cpu(worker)) return pop_booked(workers_.node_of(worker));
    if (cpu_work_.load() == CpuWork::urgent) {
      short_jobs_.share_kept(worker);
      if (Job* const job = pop_booked(kHost)) return job;
    }
    Job* job = short_jobs_.pop_own(worker);
    if (job == nullptr) job = short_jobs_.steal(worker);
    if (job == nullptr && cpu_work_.load() != CpuWork::none) job = pop_booked(kHost);
    return job;
  }

  Wake finished(Job& job) override {
    if (!job.is_booked) return {};
    const std::lock_guard lock(lock_);
    if (job.on_cpu && job.on_gpu) {
      Exploration& exploration = explorations_[job.model];
      if (job.is_trial) {
        exploration = {};
      } else {
        exploration.credit_us += kRetryShare * job.booked_us;
      }
    }
    unbook(job);
    return {.any_cpu = publish_cpu_work()};
  }

  [[nodiscard]] bool uses_ranks() const override { return true; }

  Wake reconsider() override {
    const std::lock_guard lock(lock_);
    std::vector<Job*> waiting;
    for (Place& place : places_) std::ranges::copy(place.queue.take_all(), back_inserter(waiting));
    for (Job* job : waiting) unbook(*job);
    for (Job* job : waiting) {
      book(*job, job->is_trial ? job->place : choose_node(*job));
      places_[job->place].queue.push(*job);
    }
    return {.any_cpu = publish_cpu_work(), .all_gpus = !waiting.empty()};
  }

 private:
  /// The CPUs together, or one GPU.
  struct Place {
    RankedQueue queue;
    std::size_t jobs = 0;   ///< Booked here and not finished, whether queued or not.
    double backlog_us = 0;  ///< Their predicted time.
  };

  struct Exploration {
    bool trial_running = false;
    double credit_us = 0;
  };

  struct Theft {
    Node victim;
    RankedQueue::Jobs::const_iterator position;
    bool is_trial;
  };

  enum class CpuWork { none, some, urgent };

  [[nodiscard]] perf::Forecast forecast(const Job& job, Node node) const {
    return job.model->forecast(workers_.hardware_of(node));
  }

  /// A GPU's first timings include loading its code, which says little about the next.
  [[nodiscard]] double run_us(const Job& job, Node node) const {
    const perf::Forecast known = forecast(job, node);
    if (node == kHost) return known.us.value_or(kGuessUs);
    return kGpuOverheadUs + (known.trusted ? known.us.value_or(kGuessUs) : kGuessUs);
  }

  [[nodiscard]] bool is_short(const Job& job) const {
    if (!job.on_cpu || job.priority != 0) return false;
    const double us = run_us(job, kHost);
    if (!job.on_gpu) return us < kShortUs;
    return us < kGpuOverheadUs && locator_.staging(job, kHost).transfer_us == 0;
  }

  [[nodiscard]] Node soonest_gpu(const Job& job) const {
    Node best = 1;
    if (workers_.gpus.size() == 1) return best;
    double best_finish = std::numeric_limits<double>::infinity();
    for (Node node = 1; node < workers_.nodes(); ++node) {
      const double finish = finish_us(job, node, places_[node].backlog_us);
      if (finish < best_finish) {
        best = node;
        best_finish = finish;
      }
    }
    return best;
  }

  [[nodiscard]] double finish_us(const Job& job, Node node, double busy_us) const {
    const Staging staging = locator_.staging(job, node);
    return std::max(busy_us, staging.wait_us) + staging.transfer_us + run_us(job, node);
  }

  /// May make the job a trial.
  Node choose_node(Job& job) {
    if (!job.on_gpu) return kHost;
    const Node gpu = soonest_gpu(job);
    if (!job.on_cpu) return gpu;

    const double cpu_cost = run_us(job, kHost) + locator_.staging(job, kHost).amortised_us;
    // Whoever wrote a CUDA body expects it to pay, so it gets the benefit of the doubt.
    if (!forecast(job, gpu).trusted) return cpu_cost < kShortUs ? kHost : gpu;
    if (!forecast(job, kHost).us) return start_trial(job, 0) ? kHost : gpu;

    const double gpu_cost = run_us(job, gpu) + locator_.staging(job, gpu).amortised_us;
    const Node cheaper = cpu_cost <= gpu_cost ? kHost : gpu;
    const Node dearer = cheaper == kHost ? gpu : kHost;
    const bool retry =
        !forecast(job, dearer).warm && start_trial(job, std::max(cpu_cost, gpu_cost));
    return retry ? dearer : cheaper;
  }

  bool start_trial(Job& job, double cost_us) {
    Exploration& exploration = explorations_[job.model];
    if (exploration.trial_running || exploration.credit_us < cost_us) return false;
    exploration.trial_running = true;
    job.is_trial = true;
    return true;
  }

  void book(Job& job, Node node) {
    job.place = node;
    job.booked_us = static_cast<float>(run_us(job, node));
    ++places_[node].jobs;
    places_[node].backlog_us += job.booked_us;
  }

  void unbook(const Job& job) {
    Place& place = places_[job.place];
    place.backlog_us = --place.jobs == 0 ? 0 : place.backlog_us - job.booked_us;
  }

  Job* pop_booked(Node node) {
    const std::lock_guard lock(lock_);
    Job* job = places_[node].queue.pop();
    if (job == nullptr) {
      if (const auto theft = find_theft(node)) {
        job = places_[theft->victim].queue.take(theft->position);
        if (theft->is_trial) start_trial(*job, 0);
        unbook(*job);
        book(*job, node);
      }
    }
    if (node == kHost) publish_cpu_work();
    return job;
  }

  std::optional<Theft> find_theft(Node thief) {
    for (Node victim = 0; victim < workers_.nodes(); ++victim) {
      const bool a_core_is_free = victim == kHost && places_[kHost].jobs <= workers_.cpus;
      if (victim == thief || a_core_is_free) continue;
      if (auto theft = find_theft_from(victim, thief)) return theft;
    }
    return std::nullopt;
  }

  std::optional<Theft> find_theft_from(Node victim, Node thief) {
    const Place& place = places_[victim];
    const double victim_width = victim == kHost ? workers_.cpus : 1;
    const double thief_busy_us = thief == kHost ? 0 : places_[thief].backlog_us;
    double ahead_us = place.backlog_us;
    auto position = place.queue.jobs().end();
    for (unsigned depth = 0; depth < kStealDepth && position != place.queue.jobs().begin();
         ++depth) {
      const Job& job = *(--position)->second;
      ahead_us -= job.booked_us;
      if (!can_run(job, thief) || job.is_trial) continue;
      if (thief == kHost && !forecast(job, kHost).us) {
        // The tail of a queue is the cheapest place for a first try.
        if (position != place.queue.jobs().begin() && !explorations_[job.model].trial_running) {
          return Theft{victim, position, true};
        }
        continue;
      }
      const double victim_finish_us = ahead_us / victim_width + job.booked_us;
      if (run_us(job, thief) < victim_finish_us &&
          finish_us(job, thief, thief_busy_us) < victim_finish_us) {
        return Theft{victim, position, false};
      }
    }
    return std::nullopt;
  }

  /// Tells idle CPU workers whether the lock is worth taking, and returns that.
  bool publish_cpu_work() {
    if (workers_.cpus == 0) return false;
    const RankedQueue& queue = places_[kHost].queue;
    CpuWork work = CpuWork::none;
    if (!queue.empty()) {
      work = queue.front().priority > 0 ? CpuWork::urgent : CpuWork::some;
    } else if (find_theft(kHost)) {
      work = CpuWork::some;
    }
    if (cpu_work_.load(std::memory_order_relaxed) != work) cpu_work_.store(work);
    return work != CpuWork::none;
  }

  Workers workers_;
  const DataLocator& locator_;
  StealingQueues short_jobs_;
  std::atomic<CpuWork> cpu_work_{CpuWork::none};
  alignas(kCacheLine) SpinLock lock_;
  std::vector<Place> places_;
  std::unordered_map<const perf::ShapeModel*, Exploration> explorations_;
};

}  // namespace

std::unique_ptr<Policy> make_history(const Workers& workers, const DataLocator& locator) {
  // With one kind of device there is no placement to decide.
  if (workers.gpus.empty()) return make_work_stealing(workers, locator);
  return std::make_unique<History>(workers, locator);
}

}  // namespace yoke::sched
