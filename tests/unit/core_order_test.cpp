// The order in which `history` gives jobs to the cores, stepped by hand.
#include <gmock/gmock.h>

#include <algorithm>
#include <deque>
#include <functional>
#include <random>
#include <set>

#include "sched_policies/policies.hpp"

namespace yoke::sched {
namespace {

constexpr double kTinyUs = 1;
constexpr double kLengthyUs = 5000;

class CoreOrder : public testing::Test, private DataLocator {
 protected:
  void start(unsigned cpus, unsigned gpus = 0) {
    policy_ = make_history({cpus, std::vector<perf::HardwareIndex>(gpus, 1)}, *this);
  }
  Policy& policy() { return *policy_; }

  perf::ShapeModel& taking(double us) {
    perf::ShapeModel& made = models_.emplace_back(std::vector<unsigned>{1, 0});
    made.variants(0)[0].seed({10, {us}, false});
    return made;
  }

  Job& make_job(perf::ShapeModel& model, float rank = 0) {
    Job& job = jobs_.emplace_back();
    job.sequence = jobs_.size();
    job.model = &model;
    job.rank = rank;
    job.on_cpu = true;
    return job;
  }
  Job& make_child(const Job& parent, WorkerId worker = 0) {
    Job& child = make_job(*parent.model);
    child.descend_from(parent, worker);
    return child;
  }
  Job* ready(Job& job, std::optional<WorkerId> releaser = std::nullopt) {
    policy_->bind(job);
    policy_->push(job, releaser);
    return &job;
  }

  /// Core 0 runs jobs, and calls `then` after each, until it pops the `awaited` one. Gives the time
  /// of the others, or more than `most_us` if that has passed.
  double us_until(const Job* awaited, double most_us, const std::function<void(Job&)>& then) {
    double us = 0;
    for (Job* job = policy_->pop(0); job != awaited && us <= most_us; job = policy_->pop(0)) {
      us += core_us(*job);
      policy_->finished(*job);
      then(*job);
    }
    return us;
  }

 private:
  [[nodiscard]] Staging staging(const Job& /*job*/, Node /*node*/) const override { return {}; }
  [[nodiscard]] std::size_t operand_bytes(const Job& /*job*/) const override { return 0; }
  [[nodiscard]] double launched_us(Node /*gpu*/) const override { return 0; }
  [[nodiscard]] double pace(Node /*gpu*/) const override { return 1; }

  std::deque<perf::ShapeModel> models_;
  std::deque<Job> jobs_;
  std::unique_ptr<Policy> policy_;
};

TEST_F(CoreOrder, LongJobsGoByPriorityAndThenByCriticalPath) {
  start(2);
  perf::ShapeModel& model = taking(kLengthyUs);
  Job* const plain = ready(make_job(model));
  Job* const critical = ready(make_job(model));
  Job& urgent = make_job(model);
  urgent.priority = 1;
  ready(urgent);
  critical->rank = 50000;
  EXPECT_FALSE(policy().reconsider().has_more);
  EXPECT_EQ(policy().pop(0), &urgent);
  EXPECT_EQ(policy().pop(1), critical);
  EXPECT_EQ(policy().pop(0), plain);
}

TEST_F(CoreOrder, ASuccessorStaysOnItsCoreUnlessAnotherJobIsMoreCritical) {
  for (const float waiting_rank : {1000.0F, 9000.0F}) {
    start(2);
    perf::ShapeModel& model = taking(100);
    Job* const waiting = ready(make_job(model, waiting_rank));
    Job* const successor = ready(make_job(model, 900), 0);
    EXPECT_EQ(policy().pop(0), waiting_rank == 1000 ? successor : waiting);
  }
}

TEST_F(CoreOrder, AnEndlessChainStarvesNoJobOfEitherLength) {
  for (const double chain_us : {kTinyUs, 100.0, kLengthyUs}) {
    for (const double other_us : {kTinyUs, kLengthyUs}) {
      start(2);  // The other core is held up in a body.
      perf::ShapeModel& step = taking(chain_us);
      const auto next_step = [&](Job& /*done*/) { ready(make_job(step, 1e9F), 0); };
      next_step(make_job(step));
      for (int request = 0; request < 4; ++request) {
        const Job* const other = ready(make_job(taking(other_us)));
        const double limit_us = 25000 + 10 * chain_us;
        EXPECT_LE(us_until(other, limit_us, next_step), limit_us) << chain_us << ' ' << other_us;
      }
    }
  }
}

TEST_F(CoreOrder, BesideAGpuShortJobsStarveNoLongOne) {
  start(1, 1);
  perf::ShapeModel& step = taking(kTinyUs);
  const auto next_step = [&](Job& /*done*/) { ready(make_job(step), 0); };
  next_step(make_job(step));
  EXPECT_LE(us_until(ready(make_job(taking(kLengthyUs))), 1000, next_step), 1000);
}

TEST_F(CoreOrder, AJobThatResubmitsItselfStarvesNoOther) {
  for (const double us : {kTinyUs, kLengthyUs}) {
    start(1);
    const Job& root = make_job(taking(us));
    const Job& parent = make_child(root);
    ready(make_child(parent));
    const Job* const sibling = ready(make_child(parent));
    const auto resubmit = [&](Job& done) { ready(make_child(done)); };
    EXPECT_LE(us_until(sibling, 100 * us, resubmit), 100 * us);
    const double limit_us = 1000 + 20 * us;
    EXPECT_LE(us_until(ready(make_job(taking(kTinyUs))), limit_us, resubmit), limit_us);
    EXPECT_LE(us_until(ready(make_job(taking(kLengthyUs))), limit_us, resubmit), limit_us);
  }
}

TEST_F(CoreOrder, ChildrenRunInTheOrderOfASerialRunAndThievesTakeTheLargest) {
  start(2);
  const Job& root = make_job(taking(kLengthyUs));
  const Job& parent = make_child(root);
  Job* const first = ready(make_child(parent));
  Job* const second = ready(make_child(parent));
  Job* const third = ready(make_child(parent));
  ASSERT_EQ(policy().pop(0), first);
  Job* const grandchild = ready(make_child(*first));
  EXPECT_EQ(policy().pop(1), third);
  EXPECT_EQ(policy().pop(0), grandchild);
  EXPECT_EQ(policy().pop(0), second);
}

TEST_F(CoreOrder, ManyTreesDoNotOpenAllAtOnce) {
  constexpr unsigned kFanOut = 50;
  for (const double root_us : {kTinyUs, kLengthyUs}) {
    start(1);
    perf::ShapeModel& roots = taking(root_us);
    perf::ShapeModel& leaves = taking(kLengthyUs);
    for (int i = 0; i < 200; ++i) ready(make_job(roots));
    unsigned waiting = 0;
    unsigned most_waiting = 0;
    while (Job* const job = policy().pop(0)) {
      if (job->model == &leaves) --waiting;
      for (unsigned i = 0; job->model == &roots && i < kFanOut; ++i) {
        Job& child = make_child(*job);
        child.model = &leaves;
        ready(child);
        most_waiting = std::max(most_waiting, ++waiting);
      }
    }
    EXPECT_EQ(waiting, 0);
    EXPECT_LE(most_waiting, 3 * kFanOut);
  }
}

TEST_F(CoreOrder, ALongQueueIsReorderedInSlices) {
  for (const unsigned gpus : {0U, 1U}) {
    start(1, gpus);
    perf::ShapeModel& model = taking(kLengthyUs);
    Job* last = nullptr;
    for (std::size_t i = 0; i < 5 * kRefreshSlice / 2; ++i) last = ready(make_job(model));
    last->rank = 1e6F;
    EXPECT_TRUE(policy().reconsider().has_more);
    EXPECT_TRUE(policy().reconsider().has_more);
    EXPECT_FALSE(policy().reconsider().has_more);
    EXPECT_EQ(policy().pop(0), last);
  }
}

TEST_F(CoreOrder, EveryJobOfARandomMixIsPoppedOnce) {
  constexpr unsigned kCores = 3;
  for (unsigned seed = 0; seed < 20; ++seed) {
    start(kCores, seed % 2);
    std::mt19937 random(seed);
    const std::array models{&taking(kTinyUs), &taking(100), &taking(kLengthyUs)};
    std::set<const Job*> waiting;
    const auto add_one = [&](WorkerId core, const Job* done) {
      Job& job = make_job(*models[random() % models.size()], static_cast<float>(random() % 9000));
      if (random() % 8 == 0) job.priority = static_cast<int>(random() % 3) - 1;
      if (done != nullptr && random() % 2 == 0) job.descend_from(*done, core);
      waiting.insert(ready(job, random() % 2 == 0 ? std::optional(core) : std::nullopt));
    };
    const auto run_one = [&](WorkerId core, unsigned most_new) {
      Job* const done = policy().pop(core);
      if (done != nullptr) {
        EXPECT_EQ(waiting.erase(done), 1);
        policy().finished(*done);
      }
      for (auto count = random() % (most_new + 1); count > 0; --count) {
        add_one(core, done);
      }
      return done != nullptr;
    };
    for (int step = 0; step < 1000; ++step) run_one(static_cast<WorkerId>(random() % kCores), 3);
    // One core must find all that the others have not kept.
    for (WorkerId core = 1; core < kCores; ++core) policy().delayed(core);
    while (run_one(0, 0)) {
    }
    EXPECT_THAT(waiting, testing::IsEmpty());
  }
}

}  // namespace
}  // namespace yoke::sched
