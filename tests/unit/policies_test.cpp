// Policies, stepped by hand with made-up models.
#include "sched_policies/policies.hpp"

#include <gmock/gmock.h>

#include <deque>
#include <map>

namespace yoke::sched {
namespace {

/// Two cores and one GPU, unless a test says otherwise.
class Stepped : public testing::Test, private DataLocator {
 protected:
  static constexpr WorkerId kCpu = 0;
  static constexpr WorkerId kOtherCpu = 1;
  static constexpr WorkerId kGpu = 2;

  void start(PolicyFactory* make, unsigned gpus = 1, double energy_weight = 0) {
    start(make, {2, std::vector<perf::HardwareIndex>(gpus, 1), energy_weight});
  }
  void start(PolicyFactory* make, const Workers& workers) { policy_ = make(workers, *this); }
  Policy& policy() { return *policy_; }

  static void learn(perf::ShapeModel& model, perf::HardwareIndex hardware, double us) {
    model.variants(hardware)[0].seed({10, {us}, false});
  }

  /// A time of 0 is unknown.
  perf::ShapeModel& model(double cpu_us, double gpu_us) {
    perf::ShapeModel& made = models_.emplace_back(std::vector<unsigned>{1, 1});
    if (cpu_us > 0) learn(made, 0, cpu_us);
    if (gpu_us > 0) learn(made, 1, gpu_us);
    return made;
  }

  Job& make_job(perf::ShapeModel& of) {
    Job& job = jobs_.emplace_back();
    job.sequence = jobs_.size();
    job.model = &of;
    job.on_cpu = job.on_gpu = true;
    return job;
  }

  Job* submit(Job& job, std::optional<WorkerId> releaser = std::nullopt) {
    policy_->bind(job);
    policy_->push(job, releaser);
    return &job;
  }
  Job* submit(perf::ShapeModel& of) { return submit(make_job(of)); }

  /// Pops and finishes one job, and says who got it.
  char run_one() {
    for (const WorkerId worker : {kCpu, kOtherCpu, kGpu}) {
      if (Job* const job = policy_->pop(worker)) {
        policy_->finished(*job);
        return worker == kGpu ? 'g' : 'c';
      }
    }
    return '-';
  }

  void set_transfer_us(Node node, double us) { transfer_us_[node] = us; }
  void set_operand_bytes(std::size_t bytes) { bytes_ = bytes; }
  void set_copies_block(bool block) { copies_block_ = block; }

 private:
  [[nodiscard]] Staging staging(const Job& /*job*/, Node node) const override {
    const double us = transfer_us_.contains(node) ? transfer_us_.at(node) : 0;
    return {0, us, us, copies_block_ ? us : 0};
  }
  [[nodiscard]] std::size_t operand_bytes(const Job& /*job*/) const override { return bytes_; }

  [[nodiscard]] double launched_us(Node /*gpu*/) const override { return 0; }
  [[nodiscard]] double pace(Node /*gpu*/) const override { return 1; }

  std::size_t bytes_ = 0;
  std::map<Node, double> transfer_us_;
  bool copies_block_ = false;
  std::deque<perf::ShapeModel> models_;
  std::deque<Job> jobs_;
  std::unique_ptr<Policy> policy_;
};

using Eager = Stepped;
using WorkStealing = Stepped;
using Dmda = Stepped;
using History = Stepped;

TEST_F(Eager, GivesEachWorkerTheOldestJobThatItCanRun) {
  start(make_eager);
  Job& cpu_only = make_job(model(0, 0));
  cpu_only.on_gpu = false;
  submit(cpu_only);
  Job* const older = submit(model(0, 0));
  Job* const newer = submit(model(0, 0));
  EXPECT_EQ(policy().pop(kGpu), older);
  EXPECT_EQ(policy().pop(kCpu), &cpu_only);
  EXPECT_EQ(policy().pop(kCpu), newer);
}

TEST_F(WorkStealing, TheReleaserKeepsOneJobAndTheRestCanBeStolen) {
  start(make_work_stealing);
  Job& kept = make_job(model(0, 0));
  Job& shared = make_job(model(0, 0));
  kept.on_gpu = shared.on_gpu = false;
  EXPECT_FALSE(policy().push(kept, kCpu).any_cpu);
  EXPECT_TRUE(policy().push(shared, kCpu).any_cpu);
  EXPECT_EQ(policy().pop(kGpu), nullptr);
  EXPECT_EQ(policy().pop(kOtherCpu), &shared);
  EXPECT_EQ(policy().pop(kOtherCpu), nullptr);
  EXPECT_EQ(policy().pop(kCpu), &kept);
}

TEST_F(Dmda, PlacesByEarliestFinish) {
  start(make_dmda);
  perf::ShapeModel& shape = model(350, 100);
  for (int i = 0; i < 6; ++i) submit(shape);
  std::string placed;
  for (int i = 0; i < 6; ++i) placed += run_one();
  EXPECT_EQ(placed, "ccgggg");
}

TEST_F(Dmda, CountsTransfers) {
  start(make_dmda);
  perf::ShapeModel& shape = model(350, 100);
  set_transfer_us(1, 200);
  submit(shape);
  EXPECT_EQ(run_one(), 'g');
  set_transfer_us(1, 300);
  submit(shape);
  EXPECT_EQ(run_one(), 'c');
}

TEST_F(History, QueuesAJobWhereItIsCheaperTransfersIncluded) {
  start(make_history);
  perf::ShapeModel& shape = model(350, 100);
  submit(shape);
  EXPECT_EQ(run_one(), 'g');
  set_transfer_us(1, 300);
  Job* const job = submit(shape);
  EXPECT_EQ(policy().pop(kGpu), nullptr);
  EXPECT_EQ(policy().pop(kCpu), job);
}

TEST_F(History, ASlowDeviceTakesTheTailOnlyIfItWouldFinishFirst) {
  start(make_history);
  perf::ShapeModel& shape = model(10000, 995);
  for (int i = 0; i < 10; ++i) submit(shape);
  EXPECT_EQ(policy().pop(kCpu), nullptr);
  Job* const tail = submit(shape);
  EXPECT_EQ(policy().pop(kCpu), tail);
  EXPECT_EQ(policy().pop(kOtherCpu), nullptr);
}

TEST_F(History, CoresThatWouldAddLittleToAGpuLeaveItEvenALongQueue) {
  for (const double cpu_us : {15000.0, 25000.0}) {
    start(make_history);
    perf::ShapeModel& shape = model(cpu_us, 995);
    for (int i = 0; i < 100; ++i) submit(shape);
    EXPECT_EQ(policy().pop(kCpu) != nullptr, cpu_us < 20000) << cpu_us;
  }
}

TEST_F(History, ACoreLeavesAJobWhoseCopiesWouldHoldUpTheGpuForLonger) {
  start(make_history);
  set_transfer_us(kHost, 100);
  set_copies_block(true);
  perf::ShapeModel& shape = model(50, 10);
  for (int i = 0; i < 50; ++i) submit(shape);
  EXPECT_EQ(policy().pop(kCpu), nullptr);
  for (int i = 0; i < 25; ++i) EXPECT_NE(policy().pop(kGpu), nullptr);
  set_copies_block(false);
  EXPECT_EQ(policy().pop(kGpu), nullptr);
  submit(shape);
  EXPECT_NE(policy().pop(kCpu), nullptr);
}

TEST_F(History, GpuOnlyJobsAtTheTailDoNotHideTheOthers) {
  start(make_history);
  perf::ShapeModel& shape = model(600, 495);
  submit(shape);
  Job* const stealable = submit(shape);
  for (int i = 0; i < 20; ++i) {
    Job& job = make_job(shape);
    job.on_cpu = false;
    submit(job);
  }
  EXPECT_EQ(policy().pop(kCpu), stealable);
  EXPECT_EQ(policy().pop(kOtherCpu), nullptr);
}

TEST_F(History, AGpuDoesNotHoardWhatAFreeCoreWouldFinishFirst) {
  start(make_history);
  perf::ShapeModel& shape = model(50000, 40000);
  for (int i = 0; i < 4; ++i) submit(shape);
  EXPECT_NE(policy().pop(kGpu), nullptr);
  EXPECT_EQ(policy().pop(kGpu), nullptr);
  EXPECT_NE(policy().pop(kCpu), nullptr);
  EXPECT_NE(policy().pop(kOtherCpu), nullptr);
  EXPECT_NE(policy().pop(kGpu), nullptr);
}

TEST_F(History, ANewShapeMustEarnItsCpuTrialIfTheCodeletIsKnownToBeSlowThere) {
  start(make_history);
  submit(model(950, 90));
  EXPECT_EQ(run_one(), 'g');
  perf::ShapeModel& other_shape = model(0, 995);
  std::string placed;
  for (int i = 0; i < 201; ++i) {
    submit(other_shape);
    placed += run_one();
  }
  EXPECT_EQ(placed, std::string(200, 'g') + "c");
}

TEST_F(History, OrdersByPriorityAndThenByCriticalPath) {
  start(make_history);
  perf::ShapeModel& shape = model(1e6, 100);
  Job* const plain = submit(shape);
  Job* const critical = submit(shape);
  Job& urgent = make_job(shape);
  urgent.priority = 1;
  submit(urgent);
  critical->rank = 500;
  policy().reconsider();
  EXPECT_EQ(policy().pop(kGpu), &urgent);
  EXPECT_EQ(policy().pop(kGpu), critical);
  EXPECT_EQ(policy().pop(kGpu), plain);
}

TEST_F(History, TriesAnUnknownCodeletOnOneCoreAndMovesTheQueueOnceItKnows) {
  start(make_history);
  perf::ShapeModel& shape = model(0, 0);
  Job* const head = submit(shape);
  Job* const middle = submit(shape);
  Job* const tail = submit(shape);
  EXPECT_EQ(policy().pop(kCpu), tail);
  EXPECT_EQ(policy().pop(kOtherCpu), nullptr);
  learn(shape, 0, 100);
  learn(shape, 1, 50000);
  policy().finished(*tail);
  policy().reconsider();
  EXPECT_EQ(policy().pop(kGpu), head);
  EXPECT_EQ(policy().pop(kGpu), nullptr);
  EXPECT_EQ(policy().pop(kCpu), middle);
}

TEST_F(History, FastCoresCannotKeepAGpuFromBeingTimed) {
  start(make_history);
  perf::ShapeModel& shape = model(200, 0);
  Job* const first = submit(shape);
  Job* const second = submit(shape);
  EXPECT_EQ(policy().pop(kCpu), second);
  EXPECT_EQ(policy().pop(kOtherCpu), nullptr);
  EXPECT_EQ(policy().pop(kGpu), first);
}

TEST_F(History, RetriesAColdTimingOnlyOnceItHasEarnedTheTime) {
  start(make_history);
  perf::ShapeModel& shape = model(0, 95);
  shape.variants(0)[0].seed({1, {200}, true});
  std::string placed;
  for (int i = 0; i < 42; ++i) {
    submit(shape);
    placed += run_one();
  }
  EXPECT_EQ(placed, std::string(40, 'g') + "cg");
}

TEST_F(History, KeepsAFirstTryOffTheCoresIfTheyCouldNotEvenReadItsOperandsInTheGpusTime) {
  start(make_history);
  set_operand_bytes(std::size_t{96} << 20U);
  perf::ShapeModel& dense = model(0, 300);
  for (int i = 0; i < 100; ++i) submit(dense);
  for (int i = 0; i < 100; ++i) ASSERT_EQ(run_one(), 'g');
  submit(model(0, 50000));
  EXPECT_EQ(run_one(), 'c');
}

TEST_F(History, EachKindOfDeviceTakesFromALongQueueWhatSuitsItBest) {
  start(make_history);
  perf::ShapeModel& even = model(2000, 1000);
  perf::ShapeModel& dense = model(20000, 100);
  for (int i = 0; i < 100; ++i) {
    submit(even);
    submit(dense);
  }
  EXPECT_EQ(policy().pop(kCpu)->model, &even);
  EXPECT_EQ(policy().pop(kGpu)->model, &dense);
}

TEST_F(History, AGpuStaysWithinAStageOfTheOldestPlannedJobThatItHolds) {
  start(make_history);
  perf::ShapeModel& shape = model(1e6, 100);
  std::vector<Job*> jobs;
  for (const float stage : {1.0F, 1.9F, 2.5F}) {
    Job& job = make_job(shape);
    job.stage = stage;
    jobs.push_back(submit(job));
  }
  EXPECT_EQ(policy().pop(kGpu), jobs[0]);
  EXPECT_EQ(policy().pop(kGpu), jobs[1]);
  EXPECT_EQ(policy().pop(kGpu), nullptr);
  EXPECT_EQ(policy().finished(*jobs[0]).worker, kGpu);
  EXPECT_EQ(policy().pop(kGpu), jobs[2]);
}

TEST_F(History, PrefersTheGpuThatHasTheData) {
  start(make_history, 2);
  set_transfer_us(1, 5000);
  Job* const job = submit(model(1e6, 100));
  EXPECT_EQ(policy().pop(kGpu), nullptr);
  EXPECT_EQ(policy().pop(kGpu + 1), job);
}

/// The policies that use models.
class Guided : public Stepped, public testing::WithParamInterface<NamedPolicy> {
 protected:
  /// Runs a chain of jobs that really take these times on each kind of hardware, whose first worker
  /// is `kCpu`, `kGpu` and so on. Gives the hardware of each, as a digit.
  std::string run_chain(perf::ShapeModel& shape, const std::vector<double>& true_us, int jobs) {
    std::string placed;
    for (int i = 0; i < jobs; ++i) {
      Job& job = *submit(shape);
      unsigned hardware = 0;
      while (policy().pop(hardware == 0 ? kCpu : kGpu + hardware - 1) == nullptr) ++hardware;
      perf::Estimate& estimate = shape.variants(hardware)[0];
      estimate.record(true_us.at(hardware), estimate.begin());
      policy().finished(job);
      placed += std::to_string(hardware);
    }
    return placed;
  }
  static void settle(perf::ShapeModel& shape, perf::HardwareIndex hardware, double us) {
    shape.variants(hardware)[0].seed({100, std::vector(perf::Series::kWindow, us), false});
  }
};

TEST_P(Guided, ADeviceWhoseStoredTimeIs500TimesTooSlowGetsItsWorkBack) {
  for (const unsigned wronged : {0U, 1U}) {
    start(GetParam().make);
    perf::ShapeModel& shape = model(0, 0);
    settle(shape, wronged, 500 * 100);
    settle(shape, 1 - wronged, 1000);
    std::vector<double> true_us(2, 1000);
    true_us[wronged] = 100;
    const std::string placed = run_chain(shape, true_us, 500);
    EXPECT_EQ(placed.substr(470), std::string(30, "01"[wronged]));
    EXPECT_EQ(shape.forecast(wronged).us, 100);
  }
}

TEST_P(Guided, SoDoesOneWhoseFirstSamplesWere) {
  start(GetParam().make);
  perf::ShapeModel& shape = model(0, 0);
  EXPECT_THAT(run_chain(shape, {1000, 500 * 100}, 20), testing::EndsWith("0000000000"));
  EXPECT_THAT(run_chain(shape, {1000, 100}, 500), testing::EndsWith(std::string(30, '1')));
}

TEST_P(Guided, SoDoesOneKindOfGpuBesideAnother) {
  start(GetParam().make, {2, {1, 2}});
  perf::ShapeModel shape(std::vector<unsigned>{1, 1, 1});
  settle(shape, 0, 1e7);
  settle(shape, 1, 1000);
  settle(shape, 2, 500 * 100);
  EXPECT_THAT(run_chain(shape, {1e7, 1000, 100}, 500), testing::EndsWith(std::string(30, '2')));
}

TEST_P(Guided, RetriesOfADeviceThatReallyIsSlowTakeLittleOfALongRun) {
  start(GetParam().make);
  perf::ShapeModel& shape = model(20000, 1000);
  const auto retries = std::ranges::count(run_chain(shape, {20000, 1000}, 10000), '0');
  EXPECT_GE(retries, 5);
  EXPECT_LE(retries * 20000, 0.02 * 10000 * 1000);
}

TEST_P(Guided, NeverRetriesADeviceThatItsCopiesAloneRuleOut) {
  start(GetParam().make);
  set_transfer_us(1, 2000);
  EXPECT_EQ(run_chain(model(1000, 3000), {1000, 3000}, 2000), std::string(2000, '0'));
}

TEST_P(Guided, WeighsEnergyAgainstTimeWhereBothAreKnown) {
  // A core takes 900 us longer, and 90 mJ less.
  const auto place = [&](double weight, bool cpu_has_energy) {
    start(GetParam().make, 1, weight);
    perf::ShapeModel& shape = model(1000, 100);
    shape.energies(1)[0].seed({1, {100'000}, false});
    if (cpu_has_energy) shape.energies(0)[0].seed({1, {10'000}, false});
    return run_chain(shape, {1000, 100}, 3);
  };
  EXPECT_EQ(place(0, true), "111");
  EXPECT_EQ(place(0.009, true), "111");
  EXPECT_EQ(place(0.011, true), "000");
  EXPECT_EQ(place(1000, false), "111");
}

TEST_P(Guided, AnIdleDeviceLeavesWhatWouldCostTooMuchEnergy) {
  for (const double weight : {0, 1}) {
    start(GetParam().make, 1, weight);
    perf::ShapeModel& shape = model(1000, 1500);
    shape.energies(0)[0].seed({1, {10'000}, false});
    shape.energies(1)[0].seed({1, {100'000}, false});
    for (int i = 0; i < 2000; ++i) submit(shape);
    EXPECT_EQ(policy().pop(kGpu) != nullptr, weight == 0);
  }
}

INSTANTIATE_TEST_SUITE_P(, Guided,
                         testing::Values(NamedPolicy{"history", make_history},
                                         NamedPolicy{"dmda", make_dmda}),
                         [](const auto& named) { return std::string(named.param.name); });

}  // namespace
}  // namespace yoke::sched
