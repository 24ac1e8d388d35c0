// `history`: a ready job queues where it is cheapest, copies included, in order of critical path.
// An idle device takes from the tail of another's queue only if it would finish the job first.
// docs/scheduling.md gives the rules in full.
#include <algorithm>
#include <atomic>
#include <limits>
#include <mutex>
#include <vector>

#include "sched_policies/backlog.hpp"
#include "sched_policies/exploration.hpp"
#include "sched_policies/policies.hpp"
#include "sched_policies/stealing_queues.hpp"
#include "support/spin_lock.hpp"

namespace yoke::sched {
namespace {

/// What driving a GPU adds to each task. No GPU can improve on a shorter CPU task.
constexpr double kGpuOverheadUs = 5;
/// A CPU task this short is not worth a decision.
constexpr double kShortUs = 15;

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
    places_[job.place].push(job);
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

  Wake delayed(WorkerId worker) override { return {.any_cpu = short_jobs_.share_kept(worker)}; }

  Wake finished(Job& job) override {
    if (!job.is_booked) return {};
    const std::lock_guard lock(lock_);
    if (job.on_cpu && job.on_gpu) exploration_.finished(job);
    unbook(job);
    return {.any_cpu = publish_cpu_work()};
  }

  [[nodiscard]] bool uses_ranks() const override { return true; }

  Wake reconsider() override {
    const std::lock_guard lock(lock_);
    std::vector<Job*> waiting;
    for (Backlog& place : places_) place.take_all(waiting);
    for (Job* job : waiting) unbook(*job);
    for (Job* job : waiting) {
      book(*job, job->is_trial ? job->place : choose_node(*job));
      places_[job->place].push(*job);
    }
    return {.any_cpu = publish_cpu_work(), .all_gpus = !waiting.empty()};
  }

 private:
  struct Theft {
    Node victim;
    Backlog::Queued queued;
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
      const double finish =
          finish_us(job, node, locator_.staging(job, node), places_[node].booked_us());
      if (finish < best_finish) {
        best = node;
        best_finish = finish;
      }
    }
    return best;
  }

  [[nodiscard]] double finish_us(const Job& job, Node node, const Staging& staging,
                                 double busy_us) const {
    return std::max(busy_us, staging.wait_us) + staging.transfer_us + run_us(job, node);
  }

  /// May make the job a trial.
  Node choose_node(Job& job) {
    if (!job.on_gpu) return kHost;
    const Node gpu = soonest_gpu(job);
    if (!job.on_cpu) return gpu;

    const double cpu_cost = run_us(job, kHost) + locator_.staging(job, kHost).amortised_us;
    // Whoever wrote a CUDA body expects it to pay, so it gets the benefit of the doubt.
    if (!forecast(job, gpu).trusted) {
      if (cpu_cost < kShortUs) return kHost;
      // Cores may steal the others, but not all, or the GPU would never be timed.
      if (!exploration_.shape_on_trial(job, gpu)) exploration_.start_trial(job, gpu);
      return gpu;
    }
    if (!forecast(job, kHost).us) return try_first_on_cpu(job, run_us(job, gpu)) ? kHost : gpu;
    exploration_.note_times(job, run_us(job, kHost), run_us(job, gpu));

    const double gpu_cost = run_us(job, gpu) + locator_.staging(job, gpu).amortised_us;
    const Node cheaper = cpu_cost <= gpu_cost ? kHost : gpu;
    const Node dearer = cheaper == kHost ? gpu : kHost;
    if (forecast(job, dearer).warm ||
        !exploration_.can_afford(job, dearer, std::max(cpu_cost, gpu_cost))) {
      return cheaper;
    }
    exploration_.start_trial(job, dearer);
    return dearer;
  }

  /// A codelet's very first try is made on faith, since nothing says what it will cost.
  bool try_first_on_cpu(Job& job, double gpu_us) {
    const auto guess_us = exploration_.guess_cpu_us(job, gpu_us);
    const bool allowed =
        guess_us ? exploration_.can_afford(job, kHost, *guess_us < gpu_us ? 0 : *guess_us)
                 : !exploration_.codelet_on_cpu_trial(job);
    if (allowed) exploration_.start_trial(job, kHost);
    return allowed;
  }

  void book(Job& job, Node node) {
    job.place = node;
    job.booked_us = static_cast<float>(run_us(job, node));
    places_[node].book(job);
  }

  void unbook(const Job& job) { places_[job.place].unbook(job); }

  [[nodiscard]] bool a_core_is_free() const { return places_[kHost].booked_jobs() < workers_.cpus; }

  /// A copy to pageable memory holds up the GPU's worker, which may cost more than the job would.
  [[nodiscard]] static bool would_relieve_its_gpu(const Job& job, const Staging& for_taker) {
    return for_taker.blocking_us < job.booked_us;
  }

  /// A GPU pops ahead of what it runs, and must not hoard what a free core would finish first.
  [[nodiscard]] bool better_left_to_a_core(const Job& job, Node gpu) const {
    const double taken_us = places_[gpu].taken_us();
    if (!job.on_cpu || job.is_trial || taken_us <= 0 || !a_core_is_free()) return false;
    const double gpu_finish_us = taken_us + job.booked_us;
    if (forecast(job, kHost).us.value_or(gpu_finish_us) >= gpu_finish_us) return false;
    const Staging staging = locator_.staging(job, kHost);
    return finish_us(job, kHost, staging, 0) < gpu_finish_us && would_relieve_its_gpu(job, staging);
  }

  Job* pop_booked(Node node) {
    const std::lock_guard lock(lock_);
    Backlog& own = places_[node];
    Job* job = nullptr;
    if (own.has_queued()) {
      if (node == kHost || !better_left_to_a_core(own.front().job(), node))
        job = &own.take(own.front());
    } else if (const auto theft = find_theft(node)) {
      job = &places_[theft->victim].take(theft->queued);
      if (theft->is_trial) exploration_.start_trial(*job, kHost);
      unbook(*job);
      book(*job, node);
    }
    if (node == kHost) publish_cpu_work();
    return job;
  }

  std::optional<Theft> find_theft(Node thief) {
    std::optional<Theft> theft;
    for (Node victim = 0; victim < workers_.nodes() && !theft; ++victim) {
      const bool needs_no_help = victim == kHost && places_[kHost].booked_jobs() <= workers_.cpus;
      if (victim == thief || needs_no_help) continue;
      const auto consider = [&](Backlog::Queued queued, double ahead_us) {
        theft = consider_theft(victim, thief, queued, ahead_us);
        return theft.has_value();
      };
      const bool between_gpus = victim != kHost && thief != kHost;
      if (!places_[victim].search_tail(true, consider) && between_gpus) {
        places_[victim].search_tail(false, consider);
      }
    }
    return theft;
  }

  std::optional<Theft> consider_theft(Node victim, Node thief, Backlog::Queued queued,
                                      double ahead_us) {
    const Job& job = queued.job();
    if (job.is_trial) return std::nullopt;
    const double finish_there_us = ahead_us / (victim == kHost ? workers_.cpus : 1) + job.booked_us;
    if (thief == kHost && !forecast(job, kHost).us) {
      // The tail of a queue is the cheapest place for a first try.
      const bool worth_trying =
          &job != &places_[victim].front().job() && !exploration_.shape_on_trial(job, kHost) &&
          exploration_.guess_cpu_us(job, job.booked_us).value_or(0) < finish_there_us;
      return worth_trying ? std::optional(Theft{victim, queued, true}) : std::nullopt;
    }
    if (run_us(job, thief) >= finish_there_us) return std::nullopt;
    const Staging staging = locator_.staging(job, thief);
    const double busy_us = thief == kHost ? 0 : places_[thief].booked_us();
    const bool sooner = finish_us(job, thief, staging, busy_us) < finish_there_us &&
                        (victim == kHost || would_relieve_its_gpu(job, staging));
    return sooner ? std::optional(Theft{victim, queued, false}) : std::nullopt;
  }

  /// Tells idle CPU workers whether the lock is worth taking, and returns that.
  bool publish_cpu_work() {
    if (workers_.cpus == 0) return false;
    const Backlog& own = places_[kHost];
    CpuWork work = CpuWork::none;
    if (own.has_queued()) {
      work = own.front().job().priority > 0 ? CpuWork::urgent : CpuWork::some;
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
  std::vector<Backlog> places_;  ///< By node.
  Exploration exploration_;
};

}  // namespace

std::unique_ptr<Policy> make_history(const Workers& workers, const DataLocator& locator) {
  // With one kind of device there is no placement to decide.
  if (workers.gpus.empty()) return make_work_stealing(workers, locator);
  return std::make_unique<History>(workers, locator);
}

}  // namespace yoke::sched
