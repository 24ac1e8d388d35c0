// The parts of the engine that serve GPUs, without threads where they allow it.
#include <gmock/gmock.h>

#include <array>
#include <map>
#include <random>

#include "drivers/sim/sabotage.hpp"
#include "drivers/sim/sim_device.hpp"
#include "runtime/data/coherence/datum.hpp"
#include "runtime/exec/gpu/stream_set.hpp"
#include "runtime/graph/graph.hpp"
#include "runtime/memory/arena.hpp"
#include "support/retained_memory.hpp"
#include "yoke/detail/view_traits.hpp"

namespace yoke::runtime {
namespace {

using drivers::kDownloadStream;
using drivers::kUploadStream;

constexpr std::size_t kMiB = std::size_t{1} << 20U;
constexpr Need kRead{true, false};
constexpr Need kOverwrite{false, true};
constexpr Need kModify{true, true};

std::unique_ptr<drivers::Device> gpu_of(std::size_t bytes) {
  return drivers::sim::open_gpu(drivers::sim::describe_gpu("any", bytes));
}

TEST(Arena, HandsOutDisjointAlignedBuffersAndGetsAllItsRoomBack) {
  const auto device = gpu_of(32 * kMiB);
  Arena arena(*device, 64 * kMiB);
  std::map<char*, std::size_t> live;
  std::mt19937 random(1);
  for (int round = 0; round < 3000; ++round) {
    const std::size_t bytes = random() % (std::size_t{2} << random() % 22);
    auto* const buffer = static_cast<char*>(arena.allocate(bytes));
    if (buffer != nullptr) {
      ASSERT_EQ(reinterpret_cast<std::uintptr_t>(buffer) % detail::kBufferAlignment, 0);
      const auto [at, fresh] = live.emplace(buffer, bytes);
      ASSERT_TRUE(fresh);
      ASSERT_TRUE(std::next(at) == live.end() || buffer + bytes <= std::next(at)->first);
      ASSERT_TRUE(at == live.begin() || std::prev(at)->first + std::prev(at)->second <= buffer);
    }
    if (buffer == nullptr || random() % 5 < 2) {
      const auto victim = std::next(live.begin(), static_cast<long>(random() % live.size()));
      arena.free(victim->first, victim->second);
      live.erase(victim);
    }
  }
  for (const auto& [buffer, bytes] : live) arena.free(buffer, bytes);
  ASSERT_TRUE(arena.consolidate(32 * kMiB));
  void* const everything = arena.allocate(32 * kMiB);
  ASSERT_NE(everything, nullptr);
  arena.free(everything, 32 * kMiB);
  arena.trim();
}

TEST(Arena, StaysWithinItsBudgetAndTradesChunksForALargerOne) {
  const auto device = gpu_of(256 * kMiB);
  Arena arena(*device, 20 * kMiB);
  std::vector<void*> small;
  while (void* const buffer = arena.allocate(kMiB)) small.push_back(buffer);
  EXPECT_EQ(small.size(), 20);
  for (void* buffer : small) {
    EXPECT_EQ(arena.allocate(20 * kMiB), nullptr);
    arena.free(buffer, kMiB);
  }
  EXPECT_EQ(arena.allocate(20 * kMiB + 1), nullptr);
  void* const large = arena.allocate(20 * kMiB);
  ASSERT_NE(large, nullptr);
  EXPECT_EQ(arena.peak_bytes(), 20 * kMiB);
  arena.free(large, 20 * kMiB);
  arena.trim();
}

TEST(Arena, MemoryThatIsRetainedAtTheEndIsFreedOnItsLastRelease) {
  using drivers::sim::Sabotage;
  const Sabotage counter(drivers::sim::Step::launch, 0, drivers::sim::Harm::fault);
  std::array<void*, 2> kept{};
  {
    const auto device = gpu_of(256 * kMiB);
    Arena arena(*device, 64 * kMiB);
    for (void*& buffer : kept) buffer = arena.allocate(1024);
    arena.free(arena.allocate(40 * kMiB), 40 * kMiB);
    for (void* buffer : kept) {
      retain_address(buffer);
      arena.free(buffer, 1024);
    }
    EXPECT_EQ(counter.live_allocations(), 2);
    arena.close();
  }
  for (void* buffer : kept) {
    EXPECT_EQ(counter.live_allocations(), 1);
    release_address(buffer);
  }
  EXPECT_EQ(counter.live_allocations(), 0);
}

/// A pinned, borrowed vector on a machine with one GPU, whose streams the test advances.
class Coherence : public testing::Test {
 protected:
  static constexpr Node kGpu = 1;
  static constexpr std::size_t kBytes = 65536;

  void SetUp() override { datum_.attach(kGpu, on_gpu_.data()); }

  Datum& datum() { return datum_; }
  [[nodiscard]] Mover mover() const {
    return {streams_.next_fence(kUploadStream), streams_.next_fence(kDownloadStream)};
  }

  /// One step toward `node`, as the GPU's worker. Says what happened.
  std::string step(Node node, Need need) {
    const Mover worker = mover();
    return act_on(datum_.approach(node, need, &worker));
  }
  std::string act_on(const Datum::Progress& progress) {
    std::string what;
    if (progress.copy) {
      streams_.add(progress.copy->stream, {});
      what = progress.copy->stream == kUploadStream ? "upload, " : "download, ";
    }
    return what + (progress.obstacle ? "wait" : "go");
  }
  void launch(Need need, std::uint64_t id) { launch_on(datum_, kGpu, need, id); }
  void launch_on(Datum& operand, Site site, Need need, std::uint64_t id) {
    if (need.writes) operand.expect_writer(id);
    operand.commit(site, need, id, true, streams_.next_fence(0));
    streams_.add(0, {});
  }
  void complete(Stream stream) {
    TaskList unparked;
    streams_.retire_oldest(stream, unparked);
  }

 private:
  std::unique_ptr<drivers::Device> device_ = gpu_of(kMiB);
  StreamSet streams_{*device_, kGpu};
  Routes routes_{1};
  std::vector<char> memory_ = std::vector<char>(kBytes);
  std::vector<char> on_gpu_ = std::vector<char>(kBytes);
  Datum datum_{DataLayout(detail::describe(Vector<char>(memory_.data(), kBytes))),
               {kHost, true, true},
               routes_};
};

TEST_F(Coherence, ReadersShareOneUploadAndAHostWriterWaitsForThem) {
  EXPECT_EQ(step(kGpu, kRead), "upload, go");
  launch(kRead, 1);
  EXPECT_EQ(step(kGpu, kRead), "go");
  EXPECT_EQ(step(kHost, kRead), "go");
  complete(kUploadStream);
  EXPECT_EQ(step(kHost, kModify), "wait");
  complete(0);
  EXPECT_EQ(step(kHost, kModify), "go");
  datum().commit(kHost, kModify, 2, true);
  EXPECT_EQ(step(kGpu, kRead), "upload, go");
}

TEST_F(Coherence, CopyingABorderDoesNotCountAsAMove) {
  Box edge = datum().box();
  edge.end[0] = 1;
  Datum border(datum(), edge);
  EXPECT_EQ(step(kGpu, kRead), "upload, go");
  complete(kUploadStream);
  for (std::uint64_t id = 1; id < 7; id += 2) {
    launch(kRead, id);
    complete(0);
    ASSERT_FALSE(border.approach(kHost, kModify, nullptr).obstacle);
    border.commit(kHost, kModify, id + 1, true);
    EXPECT_EQ(step(kGpu, kRead), "upload, go");
    complete(kUploadStream);
  }
  EXPECT_EQ(datum().locate(kHost, kRead).streak, 3);

  EXPECT_EQ(step(kHost, kOverwrite), "go");
  datum().commit(kHost, kOverwrite, 7, true);
  EXPECT_EQ(step(kGpu, kRead), "upload, go");
  EXPECT_EQ(datum().locate(kHost, kRead).streak, 0);
}

TEST_F(Coherence, APartThatIsAViewIsInUseUntilItsKernelHasEnded) {
  for (const std::size_t elements : {0, 1}) {
    Box box = datum().box();
    box.end[0] = elements;
    Datum part(datum(), box);
    const Site view(kGpu, true);
    ASSERT_FALSE(part.approach(view, kOverwrite, nullptr).obstacle);
    launch_on(part, view, kOverwrite, 1 + elements);
    EXPECT_TRUE(part.find_user());
    complete(0);
    EXPECT_FALSE(part.find_user());
  }
}

TEST_F(Coherence, TheGpuRunsAheadOfItsWriterAndTheHostDoesNot) {
  EXPECT_EQ(step(kGpu, kOverwrite), "go");
  launch(kOverwrite, 1);
  EXPECT_EQ(step(kGpu, kModify), "go");
  EXPECT_EQ(step(kHost, kRead), "wait");
  complete(0);
  EXPECT_EQ(step(kHost, kRead), "download, wait");
  EXPECT_EQ(step(kHost, kRead), "wait");
  complete(kDownloadStream);
  EXPECT_EQ(step(kHost, kRead), "go");
}

TEST_F(Coherence, OnlyAFinalResultIsWrittenBackAndNotAgainAfterItWasWasted) {
  launch(kOverwrite, 1);
  datum().expect_writer(2);
  EXPECT_FALSE(datum().worth_writing_back());
  launch(kModify, 2);
  EXPECT_TRUE(datum().worth_writing_back());
  EXPECT_EQ(act_on(datum().write_back(mover())), "wait");
  complete(0);
  complete(0);
  EXPECT_EQ(act_on(datum().write_back(mover())), "download, go");
  launch(kModify, 3);
  EXPECT_FALSE(datum().worth_writing_back());
}

TEST_F(Coherence, AWriteBackIsNotWastedIfAWaitHandsTheDataBack) {
  launch(kOverwrite, 1);
  datum().note_hand_back();  // The write-back may start after the wait has.
  complete(0);
  EXPECT_EQ(act_on(datum().write_back(mover())), "download, go");
  launch(kModify, 2);
  EXPECT_TRUE(datum().worth_writing_back());
  complete(0);
  EXPECT_EQ(act_on(datum().write_back(mover())), "download, go");
  launch(kModify, 3);
  EXPECT_FALSE(datum().worth_writing_back());
}

TEST_F(Coherence, TheLastCopyIsEvictedOnlyOnceItsWriteBackHasEnded) {
  launch(kOverwrite, 1);
  EXPECT_EQ(datum().try_to_evict(kGpu), Datum::Eviction::busy);
  complete(0);
  EXPECT_EQ(datum().try_to_evict(kGpu), Datum::Eviction::dirty);
  EXPECT_EQ(act_on({std::nullopt, datum().spill(mover())}), "download, go");
  EXPECT_EQ(datum().try_to_evict(kGpu), Datum::Eviction::leaving);
  EXPECT_EQ(step(kHost, kOverwrite), "wait");
  complete(kDownloadStream);
  EXPECT_EQ(datum().try_to_evict(kGpu), Datum::Eviction::done);
}

// A late write-back would land on what the host has written.
TEST_F(Coherence, NothingIsWrittenBackOnceTheHostMayOverwrite) {
  launch(kOverwrite, 1);
  complete(0);
  EXPECT_EQ(step(kHost, kOverwrite), "go");
  EXPECT_FALSE(datum().spill(mover()));
  EXPECT_FALSE(datum().write_back(mover()).copy);
  EXPECT_EQ(datum().try_to_evict(kGpu), Datum::Eviction::done);
}

TEST(StreamSet, SpreadsIndependentKernelsKeepsChainsTogetherAndLetsUrgentOnesOvertake) {
  const auto device = gpu_of(kMiB);
  StreamSet streams(*device, 1);
  std::array<TaskSlot, 9> tasks;
  std::size_t next = 0;
  const auto place = [&](std::vector<Fence> after, int priority = 0, Calls calls = Calls::brief) {
    TaskSlot& task = tasks.at(next++);
    task.priority = priority;
    const Fence end = streams.next_fence(streams.choose(task, after, calls));
    streams.place_kernel(end.stream(), after, false);
    streams.add(end.stream(), {&task, nullptr, {}, 100});
    return end;
  };
  EXPECT_EQ(place({}).stream(), 0);
  const Fence second = place({});
  EXPECT_EQ(second.stream(), 1);
  EXPECT_EQ(place({second}).stream(), 1);
  EXPECT_EQ(place({}).stream(), 2);
  EXPECT_EQ(place({}).stream(), 3);
  EXPECT_EQ(place({}).stream(), 0);
  EXPECT_EQ(place({}, 1).stream(), drivers::kUrgentStream);
  EXPECT_EQ(place({second}, 0, Calls::lengthy).stream(), drivers::kFirstSideStream);
  EXPECT_EQ(place({}, 0, Calls::lengthy).stream(), drivers::kFirstSideStream + 1);
}

TEST(StreamSet, CallsPureBodiesSideBySideOnlyOnceOneHasBeenLengthyTwiceRunning) {
  const auto device = gpu_of(kMiB);
  StreamSet streams(*device, 1);
  perf::ShapeModel model(std::vector<unsigned>{1, 1});
  TaskSlot task;
  const detail::CodeletPtr impure = detail::make_codelet("", {});
  task.codelet = detail::set_pure(impure);
  task.model = &model;
  task.predicted_us = 20;
  const auto after = [&](std::initializer_list<double> calls_us) {
    for (const double us : calls_us) model.note_call_us(us);
    return streams.calls_of(task);
  };
  EXPECT_EQ(after({15, 15, 900}), Calls::brief);
  EXPECT_EQ(after({900}), Calls::lengthy);
  streams.place_kernel(drivers::kFirstSideStream, {}, false);
  EXPECT_EQ(after({15}), Calls::host_bound);
  EXPECT_EQ(after({4}), Calls::brief);
  task.codelet = impure;
  EXPECT_EQ(after({900, 900}), Calls::brief);
}

TEST(StreamSet, SharesHostBoundCallsByTheHostTimeThatEachSetHasQueued) {
  const auto device = gpu_of(kMiB);
  StreamSet streams(*device, 1);
  constexpr auto kSide = drivers::kFirstSideStream;
  streams.add(kSide, {.call_us = 900});
  EXPECT_EQ(streams.less_busy_set(), Calls::brief);
  streams.add(0, {.call_us = 40});
  for (int i = 0; i < 3; ++i) {
    EXPECT_EQ(streams.less_busy_set(), Calls::lengthy);
    streams.add(kSide + 1, {.call_us = 15});
  }
  EXPECT_EQ(streams.less_busy_set(), Calls::brief);
  yoke::runtime::TaskList unparked;
  streams.retire_oldest(kSide + 1, unparked);
  EXPECT_EQ(streams.less_busy_set(), Calls::lengthy);
}

TEST(StreamSet, TellsWhichWaitsWouldHoldAStreamUp) {
  const auto device = gpu_of(kMiB);
  StreamSet streams(*device, 1);
  TaskSlot task;
  std::vector<Fence> ends;
  for (const double us : {50, 50, 5000}) {
    ends.push_back(streams.next_fence(0));
    streams.add(0, {&task, nullptr, {}, us});
  }
  EXPECT_FALSE(streams.long_wait(1, std::span(ends).first(2)));
  EXPECT_EQ(streams.long_wait(1, ends).value_or(Fence()).ticket, 3);
  EXPECT_FALSE(streams.long_wait(0, ends));
}

}  // namespace
}  // namespace yoke::runtime
