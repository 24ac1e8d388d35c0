// Random trees of children, with edges to earlier and later tasks, against their serial run.
#include <array>
#include <atomic>
#include <deque>
#include <map>
#include <thread>

#include "analysis/simulation/simulator.hpp"
#include "analysis/trace/reader.hpp"
#include "tests/random/dice.hpp"
#include "tests/relations/port.hpp"
#include "tests/support/environment.hpp"

namespace test {
namespace {

constexpr std::size_t kWords = 64;
constexpr std::size_t kHandles = 12;
/// A child names its operands by their places among its parent's, or by this for created data.
constexpr std::size_t kTemporary = 3;

struct Job {
  std::array<std::size_t, 3> operands{};  ///< It writes the first.
  Mix mix;
  yoke::On on = yoke::On::any;
  std::vector<Job> children;
  std::size_t bodies = 1;  ///< Its own, and those of its descendants.
};

Job make_job(Dice& dice, bool has_gpus, unsigned depth) {  // NOLINT(misc-no-recursion): shallow.
  Job job;
  job.mix = {dice.word(), !dice.one_in(4)};
  if (has_gpus && !dice.one_in(3)) job.on = dice.one_in(3) ? yoke::On::cpu : yoke::On::gpu;
  bool has_temporary = false;
  for (std::size_t left = depth > 0 && dice.one_in(2) ? dice.between(1, 4) : 0; left > 0; --left) {
    Job& child = job.children.emplace_back(make_job(dice, has_gpus, depth - 1));
    const std::size_t readable = has_temporary ? kTemporary + 1 : kTemporary;
    child.operands = {dice.one_in(2) ? kTemporary : 0, dice.below(readable), dice.below(readable)};
    if (child.operands[0] == kTemporary && !std::exchange(has_temporary, true)) {
      child.mix.reads_out = false;
    }
    job.bodies += child.bodies;
  }
  return job;
}

template <class Pool>
auto operands_of(const Job& job, const Pool& pool) {
  return std::array{pool[job.operands[0]], pool[job.operands[1]], pool[job.operands[2]]};
}

Out view_of(std::vector<Word>& words) { return {words.data(), kWords, 1, 1}; }
In as_input(Out view) { return {view.data(), kWords, 1, 1}; }

void run_serially(const Job& job, const std::array<Out, 3>& views) {  // NOLINT(misc-no-recursion)
  mix_on_cpu(views[0], as_input(views[1]), as_input(views[2]), job.mix);
  std::vector<Word> temporary(kWords);
  const std::array pool{views[0], views[1], views[2], view_of(temporary)};
  for (const Job& child : job.children) run_serially(child, operands_of(child, pool));
}

class RandomRelations {
 public:
  RandomRelations(Port& port, std::uint64_t seed) : port_(port), dice_(seed) {
    for (std::size_t i = 0; i < kHandles; ++i) {
      expected_[i] = actual_[i] = std::vector(kWords, dice_.word());
      data_[i] = port.manage(view_of(actual_[i]));
      views_[i] = view_of(expected_[i]);
    }
  }

  /// Returns how many ties were refused.
  unsigned run_and_check(std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) {
      submit_root();
      if (dice_.one_in(3)) finish_one();
    }
    while (!open_.empty()) finish_one();
    port_.wait();
    EXPECT_EQ(actual_, expected_);
    for (const Root& root : roots_) EXPECT_EQ(root.bodies_left.load(), 0U);
    return refusals_;
  }

 private:
  struct Root {
    Job job;
    TaskHandle task;
    std::vector<Root*> predecessors;
    std::vector<const Root*> must_have_ended;  ///< It changes only while the task cannot start.
    std::atomic<std::size_t> bodies_left{0};
  };
  struct Open {
    std::unique_ptr<Placeholder> placeholder;
    Root* follower;
  };
  using Handles = std::array<yoke::Data<Out>, 3>;

  TaskHandle submit(const Job& job, const Handles& handles, Root& root, Relations relations) {
    relations.may_have_children = !job.children.empty() && job.on != yoke::On::cpu;
    const Action rest = [this, &job, handles, &root] {
      for (const Root* other : root.must_have_ended) EXPECT_EQ(other->bodies_left.load(), 0U);
      const std::array pool{handles[0], handles[1], handles[2], port_.create<Out>(kWords, 1, 1)};
      for (const Job& child : job.children) submit(child, operands_of(child, pool), root, kChild);
      std::this_thread::yield();
      --root.bodies_left;
    };
    const auto run_on = [&](const auto& out) {
      return run(port_, {.on = job.on}, relations, codelet_, out, handles[1], handles[2], job.mix,
                 rest);
    };
    return job.mix.reads_out ? run_on(handles[0]) : run_on(yoke::overwrite(handles[0]));
  }

  void submit_root() {
    const std::size_t earlier = roots_.size();
    Root& root = roots_.emplace_back();
    Job& job = root.job = make_job(dice_, port_.gpus() > 0, 3);
    for (std::size_t& operand : job.operands) operand = dice_.below(kHandles);
    root.bodies_left.store(job.bodies);
    const auto overwrites = [](const Job& writer, const Job& user) {
      return std::ranges::count(user.operands, writer.operands[0]) > 0;
    };
    std::vector<TaskHandle> awaited;
    for (std::size_t i = 0; i < earlier; ++i) {
      Root& other = roots_[i];
      const bool follows_end = dice_.one_in(2 * earlier);
      if (follows_end) {
        awaited.push_back(other.task);
        root.must_have_ended.push_back(&other);
      }
      if (follows_end || overwrites(job, other.job) || overwrites(other.job, job)) {
        root.predecessors.push_back(&other);
      }
    }
    if (dice_.one_in(3)) {
      open_.push_back({std::make_unique<Placeholder>(port_), &root});
      awaited.push_back(open_.back().placeholder->handle());
    }
    run_serially(job, operands_of(job, views_));
    root.task = submit(job, operands_of(job, data_), root, {.after = awaited});
  }

  static bool waits_for(const Root& root, const Root& other) {
    std::vector reached{&root};
    for (std::size_t i = 0; i < reached.size(); ++i) {
      for (const Root* next : reached[i]->predecessors) {
        if (std::ranges::count(reached, next) == 0) reached.push_back(next);
      }
    }
    return std::ranges::count(reached, &other) > 0;
  }

  void finish_one() {
    if (open_.empty()) return;
    std::swap(dice_.among(open_), open_.back());
    const Open open = std::move(open_.back());
    open_.pop_back();
    Root& target = roots_[roots_.size() - 1 - dice_.below(std::min<std::size_t>(roots_.size(), 4))];
    if (waits_for(target, *open.follower)) {
      EXPECT_THAT([&] { open.placeholder->tie(target.task); }, Fails(ErrorCode::deadlock));
      EXPECT_TRUE(open.placeholder->complete());
      ++refusals_;
    } else {
      open.follower->predecessors.push_back(&target);
      open.follower->must_have_ended.push_back(&target);
      EXPECT_TRUE(open.placeholder->tie(target.task));
    }
  }

  Port& port_;
  Dice dice_;
  const yoke::Codelet<Out, In, In, Mix, Action> codelet_ = portable<Out, In, In, Mix, Action>(
      "mix", [](yoke::Gpu* gpu, Out out, In a, In b, Mix mix, const Action& rest) {
        if (gpu != nullptr) {
          mix_on_gpu(*gpu, out, a, b, mix, mix.salt % 32);
        } else {
          mix_on_cpu(out, a, b, mix);
        }
        rest();
      });
  std::array<std::vector<Word>, kHandles> actual_;
  std::array<std::vector<Word>, kHandles> expected_;
  std::array<Out, kHandles> views_;
  std::array<yoke::Data<Out>, kHandles> data_;
  std::deque<Root> roots_;
  std::vector<Open> open_;
  unsigned refusals_ = 0;
};

std::uint64_t first_seed() {
  return GTEST_FLAG_GET(shuffle) ? 100U * testing::UnitTest::GetInstance()->random_seed() : 0;
}

class RelatedProgram : public RigTest {};

TEST_P(RelatedProgram, GivesItsSerialResultAndIsRefusedExactlyItsCycles) {
  unsigned refusals = 0;
  for (std::uint64_t seed = first_seed(); seed < first_seed() + 3; ++seed) {
    SCOPED_TRACE(seed);
    yoke::Config config = GetParam().config();
    if (seed % 3 == 0 && !GetParam().real()) config.gpu_memory = "4096";
    Port port(config, {});
    refusals += RandomRelations(port, seed).run_and_check(40);
  }
  EXPECT_GT(refusals, 0U);
}

INSTANTIATE_TEST_SUITE_P(, RelatedProgram, every_rig(), testing::PrintToStringParamName());

using yoke::trace::Trace;

/// Calls `check` with the trace of the program, and with those of replays on other machines.
void record_and_replay(yoke::Config config, const std::function<void(Port&)>& program,
                       const std::function<void(const Trace&)>& check) {
  const TemporaryDirectory directory;
  config.trace = directory.path() / "real.json";
  {
    Port port(config, {});
    program(port);
  }
  const Trace trace = yoke::trace::read_trace(config.trace);
  check(trace);
  const yoke::simulation::Simulator simulator(trace);
  yoke::simulation::Scenario scenario(trace.setup);
  scenario.gpu_over_cpu = 3;
  for (const auto& policy : yoke::sched::kPolicies) {
    SCOPED_TRACE(policy.name);
    scenario.policy = policy;
    scenario.cpus = 1 + scenario.cpus * 2 % 5;
    scenario.gpus = 1 + scenario.gpus % 3;
    check(yoke::trace::read_trace(simulator.run(scenario, directory.path() / "replay.json").trace));
  }
}

class RelatedTrace : public RigTest {};

TEST_P(RelatedTrace, OfARandomProgramReplaysEveryTask) {
  std::optional<std::ptrdiff_t> recorded;
  record_and_replay(
      GetParam().config(),
      [](Port& port) { RandomRelations(port, first_seed()).run_and_check(affordable(40)); },
      [&](const Trace& trace) {
        const auto ran = std::ranges::count_if(
            trace.tasks, [](const auto& task) { return task.track.has_value(); });
        if (!recorded) recorded = ran;
        EXPECT_EQ(ran, recorded);
        for (const yoke::trace::Task& task : trace.tasks) {
          for (const auto id : trace.predecessors(task)) {
            if (!task.track || !trace.task(id).track) continue;
            EXPECT_GE(task.run.start + 1, trace.task(id).run.end) << trace.id_of(task);
          }
        }
      });
  EXPECT_GT(recorded, affordable(40));
}

TEST_P(RelatedTrace, ReplaysAChildInItsParentsPlaceAndAFollowerAfterALaterTask) {
  const auto named = [](const char* name) {
    return portable<Words, Action>(name, [](yoke::Gpu*, Words, const Action& action) {
      action();
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    });
  };
  const auto program = [&](Port& port) {
    const auto data = port.create<Words>(4);
    Placeholder placeholder(port);
    const Action nothing = [] {};
    run(port, far(), after(placeholder.handle()), named("4"),
        yoke::overwrite(port.create<Words>(4)), nothing);
    run(port, far(), kParent, named("1"), yoke::overwrite(data),
        [&] { run(port, kOnCpu, kChild, named("2"), data, nothing); });
    placeholder.tie(run(port, far(), {}, named("3"), data, nothing));
    // These two are cancelled, and must not keep the replay from ending.
    act(port, after(Placeholder(port).handle()));
    act(port, {}, [&] {
      act(port, kChild);
      throw std::domain_error("no");
    });
    EXPECT_THROW(port.wait(), yoke::Error);
    EXPECT_THROW(port.wait(), yoke::Error);
  };
  record_and_replay(GetParam().config(), program, [](const Trace& trace) {
    std::map<std::string, yoke::trace::Interval> runs;
    for (const yoke::trace::Task& task : trace.tasks) {
      if (task.track) runs[trace.shapes[task.shape].codelet] = task.run;
    }
    for (int i = 1; i < 4; ++i) {
      EXPECT_GE(runs.at(std::to_string(i + 1)).start + 1, runs.at(std::to_string(i)).end) << i;
    }
  });
}

INSTANTIATE_TEST_SUITE_P(, RelatedTrace, rigs({"history"}, {0, 2}),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace test
