// Ranks that share a host.
#include <sched.h>

#include <algorithm>
#include <filesystem>
#include <string>
#include <thread>

#include "tests/mpi/ranks.hpp"
#include "tests/support/environment.hpp"

namespace test {
namespace {

/// Rank 0's sampling directory.
std::filesystem::path common_directory() {
  std::string name = sampling_dir();
  MPI_Bcast(name.data(), static_cast<int>(name.size()), MPI_CHAR, 0, MPI_COMM_WORLD);
  return name;
}

TEST_F(OnRanks, TheCoresAreSharedOut) {
  const unsigned cores = yoke::Runtime({.gpus = 0}).cpus();
  const Ranks sharing({.gpus = 0});
  EXPECT_EQ(sum_over_ranks(sharing.cpus()), std::max<unsigned>(cores, rt.ranks()));
}

TEST_F(OnRanks, RanksShareASamplingDirectoryAndTraceApart) {
  const std::filesystem::path directory = common_directory();
  const ScopedVariable sampling("YOKE_SAMPLING_DIR", directory.c_str());
  const auto touch = yoke::Codelet<yoke::Vector<int>>("touch").cpu([](yoke::Vector<int>) {});
  {
    Ranks learning({.cpus = 1, .gpus = 0, .calibrate = true, .trace = directory / "run.json"});
    for (int i = 0; i < 20 * rt.ranks(); ++i) {
      const int rank = i % rt.ranks();
      const auto data = learning.create<yoke::Vector<int>>(rank, 1000 + rank);
      learning.submit(touch, yoke::overwrite(data));
      learning.broadcast(data);
    }
  }
  MPI_Barrier(MPI_COMM_WORLD);
  yoke::Runtime later(kTwoCpus);
  for (int rank = 0; rank <= last; ++rank) {
    const auto predictions = later.predict(touch, later.create<yoke::Vector<int>>(1000 + rank));
    EXPECT_TRUE(predictions.at(0).seconds && !predictions.at(0).fitted) << "rank " << rank;
    const std::string trace = read_text(directory / ("run-rank" + std::to_string(rank) + ".json"));
    EXPECT_THAT(trace, testing::HasSubstr(last > 0 ? "\"receive\"" : "touch"));
  }
  MPI_Barrier(MPI_COMM_WORLD);
}

TEST_F(RealGpu, EveryRankGetsOne) { EXPECT_GE(Ranks().gpus(), 1); }

TEST(Apart, BindingToOneCoreIsWarnedOf) {
  if (yoke::Runtime({.gpus = 0}).cpus() < 2) GTEST_SKIP() << "needs two cores";
  cpu_set_t one{};
  CPU_SET(::sched_getcpu(), &one);
  ASSERT_EQ(::sched_setaffinity(0, sizeof one, &one), 0);
  testing::internal::CaptureStderr();
  EXPECT_EQ(Ranks({.gpus = 0}).cpus(), 1);
  EXPECT_THAT(testing::internal::GetCapturedStderr(), testing::HasSubstr("--bind-to none"));
}

}  // namespace
}  // namespace test
