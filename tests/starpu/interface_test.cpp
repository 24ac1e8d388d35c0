// The memory that a program's own interface allocates and frees.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <future>
#include <string_view>
#include <thread>

#include "support/opencl_api.hpp"
#include "tests/starpu/support.hpp"

namespace test {
namespace {

/// Data whose memory starts with a stamp that only its allocation writes, as a table of pointers
/// to its rows would be. Its size leaves that out.
struct Stamped {
  std::uintptr_t address;
  std::size_t bytes;
};

constexpr std::string_view kStamp = "this memory is still the data's";
constexpr unsigned kGpu = 1;

std::atomic<int> live_stamps{0};

Stamped& stamped(void* interface) { return *static_cast<Stamped*>(interface); }

void stamp(Stamped& data, unsigned node) {
  data.address = starpu_malloc_on_node(node, kStamp.size() + data.bytes);
  ASSERT_NE(data.address, 0U);
  starpu_interface_copy(reinterpret_cast<std::uintptr_t>(kStamp.data()), 0, STARPU_MAIN_RAM,
                        data.address, 0, node, kStamp.size(), nullptr);
}

void expect_stamp(const Stamped& data, unsigned node) {
  std::string found(kStamp.size(), ' ');
  starpu_interface_copy(data.address, 0, node, reinterpret_cast<std::uintptr_t>(found.data()), 0,
                        STARPU_MAIN_RAM, found.size(), nullptr);
  EXPECT_EQ(found, kStamp) << "on node " << node;
}

int copy_stamped(void* from, unsigned from_node, void* to, unsigned to_node, void* async) {
  const Stamped& source = stamped(from);
  Stamped& target = stamped(to);
  if (target.bytes != source.bytes) {
    starpu_free_on_node(to_node, target.address, kStamp.size() + target.bytes);
    target.bytes = source.bytes;
    stamp(target, to_node);
  }
  return starpu_interface_copy(source.address, kStamp.size(), from_node, target.address,
                               kStamp.size(), to_node, source.bytes, async);
}

starpu_data_handle_t register_stamped(std::size_t bytes) {
  static starpu_data_copy_methods copies{};
  static starpu_data_interface_ops all = [] {
    starpu_data_interface_ops ops{};
    ops.register_data_handle = [](starpu_data_handle_t handle, int /*home*/, void* given) {
      for (int node = 0; node < STARPU_MAXNODES; ++node)
        stamped(starpu_data_get_interface_on_node(handle, node)) = stamped(given);
    };
    ops.allocate_data_on_node = [](void* interface, unsigned node) {
      stamp(stamped(interface), node);
      ++live_stamps;
      return static_cast<starpu_ssize_t>(stamped(interface).bytes);
    };
    ops.free_data_on_node = [](void* interface, unsigned node) {
      const Stamped& data = stamped(interface);
      if (node == STARPU_MAIN_RAM && starpu_memory_get_total(node) < 0) expect_stamp(data, node);
      std::this_thread::sleep_for(std::chrono::microseconds(300));  // So that a late call shows.
      starpu_free_on_node(node, data.address, kStamp.size() + data.bytes);
      --live_stamps;
    };
    ops.get_size = [](starpu_data_handle_t handle) {
      return stamped(starpu_data_get_interface_on_node(handle, 0)).bytes;
    };
    copies.any_to_any = copy_stamped;
    ops.copy_methods = &copies;
    ops.interfaceid = STARPU_UNKNOWN_INTERFACE_ID;
    ops.interface_size = sizeof(Stamped);
    return ops;
  }();
  Stamped shape{0, bytes};
  starpu_data_handle_t handle = nullptr;
  starpu_data_register(&handle, -1, &shape, &all);
  return handle;
}

/// The size of such data that just fills a block of so many bytes.
constexpr std::size_t filling(std::size_t block) { return block - kStamp.size(); }

/// Runs a task that checks the stamp, and waits for it.
void use(starpu_data_handle_t handle, starpu_data_access_mode mode, unsigned long long where) {
  const auto check = [](void** buffers) {
    expect_stamp(stamped(buffers[0]), starpu_worker_get_local_memory_node());
  };
  run({{handle, mode}}, check, where);
  starpu_task_wait_for_all();
}

class StarpuInterface : public StarpuTest {
 protected:
  void TearDown() override {
    EXPECT_EQ(live_stamps.exchange(0), 0);
    StarpuTest::TearDown();
  }
};

TEST_P(StarpuInterface, ReadsItsMemoryOnTheHostAsItFreesItAndHasDoneSoOnceUnregistered) {
  static starpu_codelet step = [] {
    starpu_codelet codelet{};
    codelet.cpu_funcs[0] = [](void** /*buffers*/, void* /*argument*/) {};
    codelet.nbuffers = STARPU_VARIABLE_NBUFFERS;
    return codelet;
  }();
  for (int round = 0; round < 40; ++round) {
    starpu_data_handle_t handle = register_stamped(64);
    starpu_data_set_reduction_methods(handle, &step, &step);
    use(handle, STARPU_W, STARPU_CPU);
    use(handle, round % 4 < 2 ? STARPU_REDUX : STARPU_RW, far_kind());
    use(handle, STARPU_R, STARPU_CPU);
    use(handle, STARPU_SCRATCH, round % 2 == 0 ? STARPU_CPU : far_kind());
    starpu_data_unregister(handle);
    ASSERT_EQ(live_stamps.load(), 0);
  }
}

TEST_P(StarpuInterface, IsAllocatedAgainWhenItComesBackToItsAddressOnAGpu) {
  if (GetParam().count() != 1) GTEST_SKIP() << "is for one GPU";
  starpu_shutdown();
  const ScopedVariable memory("YOKE_GPU_MEMORY", "16KiB");
  start();
  constexpr std::size_t kBytes = 12 << 10;
  starpu_data_handle_t data = register_stamped(filling(kBytes));
  Cells cells(kBytes / sizeof(Cell));
  starpu_data_handle_t other = register_cells(cells);
  for (const auto mode : {STARPU_W, STARPU_RW, STARPU_W, STARPU_R}) {
    use(data, mode, far_kind());
    run({{other, STARPU_RW}}, adding(1), far_kind());
    starpu_task_wait_for_all();
  }
  starpu_data_unregister(data);
  starpu_data_unregister(other);
}

TEST_P(StarpuInterface, KeepsWhatItsAllocationWroteThoughItSpillsAndIsOverwritten) {
  starpu_shutdown();
  const TemporaryDirectory folder;
  const ScopedVariable spill("YOKE_SPILL_DIR", folder.path().c_str());
  const ScopedVariable host_memory("YOKE_HOST_MEMORY", "2MiB");
  start();
  std::vector<starpu_data_handle_t> handles(12);
  std::ranges::generate(handles, [] { return register_stamped(filling(512 << 10)); });
  for (int round = 0; round < 4; ++round) {
    for (starpu_data_handle_t handle : handles) {
      use(handle, STARPU_W, round == 2 ? far_kind() : STARPU_CPU);
      use(handle, STARPU_R, STARPU_CPU);
      if (round == 2) starpu_data_invalidate(handle);
    }
  }
  std::ranges::for_each(handles, starpu_data_unregister);
}

TEST_P(StarpuInterface, ThatStartsEmptyMayGrowInKernelsBeyondAGpusBudget) {
  starpu_shutdown();
  const ScopedVariable memory("YOKE_GPU_MEMORY", "4KiB");
  start();
  starpu_data_handle_t handle = register_stamped(0);
  const auto grow = [](void** buffers) {
    const unsigned node = starpu_worker_get_local_memory_node();
    Stamped& data = stamped(buffers[0]);
    if (node == STARPU_MAIN_RAM) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): StarPU's addresses are integers.
      starpu_free_noflag(reinterpret_cast<void*>(data.address), kStamp.size() + data.bytes);
    } else {
      starpu_free_on_node(node, data.address, kStamp.size() + data.bytes);
    }
    data.bytes += 5000;
    stamp(data, node);
  };
  run({{handle, STARPU_W}}, grow, STARPU_CPU);
  run({{handle, STARPU_RW}}, grow, far_kind());
  std::size_t seen = 0;
  run({{handle, STARPU_R}}, [&](void** buffers) { seen = stamped(buffers[0]).bytes; }, STARPU_CPU);
  starpu_data_unregister(handle);
  EXPECT_EQ(seen, 10000);
}

TEST_P(StarpuInterface, IsNotUnregisteredWhileItIsCopiedToTheHost) {
  if (!GetParam().opencl()) GTEST_SKIP() << "only there can the test hold back a copy's end";
  namespace cl = yoke::opencl_api;
  starpu_shutdown();
  cl::Api& calls = replaceable_opencl_calls();
  static std::atomic<bool> is_held{false};
  calls.get_event_info = [](auto* event, cl::Name name, std::size_t size, void* value,
                            auto* given) {
    const cl::Status status = real_opencl_calls.get_event_info(event, name, size, value, given);
    if (name == cl::kEventStatus && is_held) *static_cast<cl::Status*>(value) = 1;
    return status;
  };
  start();
  starpu_data_handle_t handle = register_stamped(4096);
  use(handle, STARPU_W, STARPU_OPENCL);
  is_held = true;
  starpu_data_prefetch_on_node(handle, STARPU_MAIN_RAM, 1);
  while (live_stamps < 2) std::this_thread::yield();
  const auto unregistering = std::async(std::launch::async, starpu_data_unregister, handle);
  EXPECT_EQ(unregistering.wait_for(std::chrono::milliseconds(50)), std::future_status::timeout);
  is_held = false;
  unregistering.wait();
}

TEST_P(StarpuInterface, ThatWasEvictedDoesNotFreeWhatHasSinceGotItsAddress) {
  if (GetParam().opencl() || GetParam().count() != 1) GTEST_SKIP() << "is for one GPU's addresses";
  starpu_shutdown();
  const ScopedVariable memory("YOKE_GPU_MEMORY", "160MiB");
  start();
  // The C library maps so large a block by itself, in the first gap that it fits.
  constexpr std::size_t kBytes = std::size_t{33} << 20U;
  starpu_malloc_set_align(256);
  const auto allocate = [] {
    return starpu_malloc_on_node_flags(kGpu, kBytes, STARPU_MALLOC_COUNT | STARPU_MEMORY_OVERFLOW);
  };
  starpu_data_handle_t evicted = register_stamped(filling(kBytes));
  use(evicted, STARPU_W, STARPU_CUDA);
  const std::uintptr_t former = stamped(starpu_data_get_interface_on_node(evicted, kGpu)).address;
  // These fill the gaps around it, so that the larger data cannot take its address.
  std::vector<std::uintptr_t> own(8);
  std::ranges::generate(own, allocate);
  starpu_data_handle_t larger = register_stamped(filling(4 * kBytes));
  use(larger, STARPU_W, STARPU_CUDA);
  while (own.back() != former && own.size() < 16) own.push_back(allocate());

  const std::size_t used = starpu_memory_get_used(kGpu);
  starpu_data_unregister(evicted);
  EXPECT_EQ(starpu_memory_get_used(kGpu), used);
  starpu_data_unregister(larger);
  for (const std::uintptr_t address : own) starpu_free_on_node(kGpu, address, kBytes);
  if (own.back() != former) GTEST_SKIP() << "this allocator did not give the address again";
}

INSTANTIATE_TEST_SUITE_P(, StarpuInterface, starpu_rigs(), testing::PrintToStringParamName());

}  // namespace
}  // namespace test
