// How ranks divide a host.
#include "runtime/engine/host_share.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <vector>

namespace yoke::runtime {
namespace {

std::vector<unsigned> workers_of_ranks(const drivers::cpu::Cores& cores, unsigned ranks) {
  std::vector<unsigned> workers;
  for (unsigned rank = 0; rank < ranks; ++rank) {
    const Share share{rank, ranks};
    workers.push_back(share_of(cores, {0, share, share, share}).default_workers());
  }
  return workers;
}

TEST(HostShare, DividesTheCoresAndTheQuotaAndLeavesEachRankOne) {
  using testing::ElementsAre;
  EXPECT_THAT(workers_of_ranks({"", 16}, 4), ElementsAre(4, 4, 4, 4));
  EXPECT_THAT(workers_of_ranks({"", 16}, 3), ElementsAre(6, 5, 5));
  EXPECT_THAT(workers_of_ranks({"", 2}, 3), ElementsAre(1, 1, 1));
  EXPECT_THAT(workers_of_ranks({"", 64, 5.0}, 2), ElementsAre(3, 2));
  EXPECT_THAT(workers_of_ranks({"", 64, 1.5}, 2), ElementsAre(1, 1));
}

TEST(HostShare, LeavesARankTheCoresThatItAloneIsBoundTo) {
  EXPECT_EQ(share_of({"", 8}, {.rank = 1, .quota = {1, 2}, .cores = {}, .gpus = {}}).allowed, 8);
}

TEST(HostShare, UsesEveryGpuEvenlyAndLeavesEachRankOne) {
  EXPECT_EQ(share_of(0, {1, 2}).count, 0);
  for (unsigned gpus = 1; gpus <= 9; ++gpus) {
    for (unsigned ranks = 1; ranks <= 9; ++ranks) {
      std::vector<GpuShare> shares;
      std::vector<unsigned> users(gpus);
      for (unsigned rank = 0; rank < ranks; ++rank) {
        const GpuShare share = shares.emplace_back(share_of(gpus, {rank, ranks}));
        ASSERT_GE(share.count, std::max(1U, gpus / ranks));
        for (unsigned i = 0; i < share.count; ++i) ++users.at(share.first + i);
      }
      for (const GpuShare& share : shares) EXPECT_EQ(share.users, users[share.first]);
      EXPECT_EQ(std::ranges::min(users), std::max(1U, ranks / gpus));
      EXPECT_EQ(std::ranges::max(users), (ranks + gpus - 1) / gpus);
    }
  }
}

TEST(HostShare, GivesEachRankATraceOfItsOwn) {
  EXPECT_EQ(file_of_rank("out/run.json", 2), "out/run-rank2.json");
  EXPECT_EQ(file_of_rank("run", 0), "run-rank0");
  EXPECT_EQ(file_of_rank("run.json", std::nullopt), "run.json");
  EXPECT_EQ(file_of_rank("/dev/null", 1), "/dev/null");
  EXPECT_EQ(file_of_rank("", 1), "");
}

}  // namespace
}  // namespace yoke::runtime
