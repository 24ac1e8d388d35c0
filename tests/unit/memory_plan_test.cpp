#include <gmock/gmock.h>

#include <map>
#include <random>
#include <set>

#include "runtime/exec/dispatch/planning/plan_choice.hpp"

namespace yoke::sched {
namespace {

/// Makes each task follow the last one that used any of its data, if either writes it.
class WorkBuilder {
 public:
  void add(double us, const std::vector<PendingWork::Use>& uses) {
    const PendingWork::Index task = work.tasks();
    work.add_task(us);
    for (const PendingWork::Use use : uses) {
      work.add_use(use);
      for (const auto& [earlier, wrote] : users_[use.datum]) {
        if (wrote || use.writes) work.add_predecessor(earlier);
      }
      if (use.writes) users_[use.datum].clear();
      users_[use.datum].emplace_back(task, use.writes);
    }
  }

  PendingWork work;

 private:
  std::map<PendingWork::Index, std::vector<std::pair<PendingWork::Index, bool>>> users_;
};

PendingWork product_of(PendingWork::Index tiles, double us) {
  WorkBuilder builder;
  const PendingWork::Index square = tiles * tiles;
  for (PendingWork::Index i = 0; i < 3 * square; ++i) builder.work.add_datum({1});
  for (PendingWork::Index c = 0; c < square; ++c) {
    for (PendingWork::Index k = 0; k < tiles; ++k) {
      builder.add(us, {{c / tiles * tiles + k},
                       {square + k * tiles + c % tiles},
                       {2 * square + c, true, true}});
    }
  }
  return builder.work;
}

TEST(Blocks, HoldEveryTaskOnceAndAfterItsPredecessorsWhateverTheWork) {
  for (unsigned seed = 0; seed < 150; ++seed) {
    std::mt19937 random(seed);
    const auto below = [&](unsigned limit) { return static_cast<unsigned>(random() % limit); };
    WorkBuilder builder;
    const unsigned data = 1 + below(30);
    for (unsigned i = 0; i < data; ++i) builder.work.add_datum({1.0 + below(8), below(4) == 0});
    for (unsigned task = below(80); task > 0; --task) {
      std::map<unsigned, bool> chosen;
      for (unsigned i = below(5); i > 0; --i) chosen[below(data)] = below(3) == 0;
      std::vector<PendingWork::Use> uses;
      uses.reserve(chosen.size());
      for (const auto& [datum, writes] : chosen) uses.push_back({datum, true, writes});
      builder.add(1, uses);
    }
    const PendingWork& work = builder.work;
    const GpuLimits gpu{1.0 + below(60), 1};
    for (const BlockShape& shape : shapes_for(gpu)) {
      const MemoryPlan plan = assess(work, order_in_blocks(work, shape), gpu);
      std::set<PendingWork::Index> done;
      for (const PendingWork::Index task : plan.order.tasks) {
        for (const auto before : work.predecessors(task))
          ASSERT_TRUE(done.contains(before)) << seed;
        ASSERT_TRUE(done.insert(task).second) << seed;
      }
      ASSERT_EQ(done.size(), work.tasks()) << seed;
      ASSERT_GE(plan.us, work.tasks()) << seed;
    }
  }
}

TEST(MemoryPlan, EvictsWhatIsNeededLast) {
  WorkBuilder builder;
  for (int i = 0; i < 3; ++i) builder.work.add_datum({7});
  for (const unsigned datum : {0, 1, 2, 0, 1, 2}) builder.add(1, {{datum}});
  EXPECT_THAT(assess(builder.work, submission_order(builder.work), {16, 1}).loaded_by,
              testing::ElementsAre(7, 14, 21, 21, 28, 28));
}

TEST(MemoryPlan, LoadsFarLessThanSubmissionOrderForAProductThatDoesNotFit) {
  const PendingWork work = product_of(12, 1);
  const GpuLimits gpu{48, 2};
  const auto plan = runtime::choose_plan(work, gpu, 1);
  ASSERT_TRUE(plan);
  EXPECT_LT(plan.value_or(MemoryPlan()).loaded_by.back(),
            0.7 * assess(work, submission_order(work), gpu).loaded_by.back());
}

TEST(MemoryPlan, IsChosenForDataThatFitsOnlyIfTheLinkIsSlow) {
  const PendingWork work = product_of(8, 1);
  EXPECT_FALSE(runtime::choose_plan(work, {1000, 0.1}, 1));
  EXPECT_TRUE(runtime::choose_plan(work, {1000, 3}, 1));
}

}  // namespace
}  // namespace yoke::sched
