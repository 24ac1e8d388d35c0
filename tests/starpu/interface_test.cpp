// The memory that a program's own interface allocates and frees.
#include <algorithm>
#include <atomic>
#include <string_view>

#include "tests/starpu/support.hpp"

namespace test {
namespace {

/// Its interface, on the host, writes a stamp as it allocates and reads it as it frees.
struct Stamped {
  std::uintptr_t address;
  std::size_t bytes;
};

constexpr std::string_view kStamp = "this memory is still the data's";

std::atomic<int> stamps_read{0};

Stamped& stamped(void* interface) { return *static_cast<Stamped*>(interface); }

char* text_at(std::uintptr_t address) {
  return reinterpret_cast<char*>(address);  // NOLINT(performance-no-int-to-ptr)
}

starpu_data_handle_t register_stamped(std::size_t bytes) {
  static const starpu_data_copy_methods copies = [] {
    starpu_data_copy_methods methods{};
    methods.any_to_any = [](void* from, unsigned from_node, void* to, unsigned to_node,
                            void* async) {
      return starpu_interface_copy(stamped(from).address, 0, from_node, stamped(to).address, 0,
                                   to_node, kStamp.size(), async);
    };
    return methods;
  }();
  static starpu_data_interface_ops all = [] {
    starpu_data_interface_ops ops{};
    ops.register_data_handle = [](starpu_data_handle_t handle, int /*home*/, void* given) {
      for (int node = 0; node < STARPU_MAXNODES; ++node)
        stamped(starpu_data_get_interface_on_node(handle, node)) = stamped(given);
    };
    ops.allocate_data_on_node = [](void* interface, unsigned node) {
      auto& [address, size] = stamped(interface);
      address = starpu_malloc_on_node(node, size);
      if (node == STARPU_MAIN_RAM) kStamp.copy(text_at(address), kStamp.size());
      return static_cast<starpu_ssize_t>(size);
    };
    ops.free_data_on_node = [](void* interface, unsigned node) {
      const auto& [address, size] = stamped(interface);
      if (node == STARPU_MAIN_RAM) {
        EXPECT_EQ(std::string_view(text_at(address), kStamp.size()), kStamp);
        ++stamps_read;
      }
      starpu_free_on_node(node, address, size);
    };
    ops.get_size = [](starpu_data_handle_t handle) {
      return stamped(starpu_data_get_interface_on_node(handle, 0)).bytes;
    };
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

void use(starpu_data_handle_t handle, starpu_data_access_mode mode, unsigned long long where) {
  run({{handle, mode}}, [](void** /*buffers*/) {}, where);
  starpu_task_wait_for_all();
}

class StarpuInterface : public StarpuTest {};

TEST_P(StarpuInterface, MayReadItsMemoryOnTheHostAsItFreesIt) {
  static starpu_codelet step = [] {
    starpu_codelet codelet{};
    codelet.cpu_funcs[0] = [](void** /*buffers*/, void* /*argument*/) {};
    codelet.nbuffers = STARPU_VARIABLE_NBUFFERS;
    return codelet;
  }();
  stamps_read = 0;
  starpu_data_handle_t handle = register_stamped(64);
  starpu_data_set_reduction_methods(handle, &step, &step);
  for (const auto mode : {STARPU_W, STARPU_SCRATCH, STARPU_REDUX, STARPU_R})
    use(handle, mode, STARPU_CPU);
  starpu_data_unregister(handle);
  EXPECT_GE(stamps_read.load(), 2) << "for the data and for its scratch copy";
}

TEST_P(StarpuInterface, ThatWasEvictedDoesNotFreeWhatHasSinceGotItsAddress) {
  if (GetParam().opencl() || GetParam().count() != 1) GTEST_SKIP() << "is for one GPU's addresses";
  starpu_shutdown();
  const ScopedVariable memory("YOKE_GPU_MEMORY", "160MiB");
  start();
  constexpr unsigned kGpu = 1;
  // The C library maps so large a block by itself, in the first gap that it fits.
  constexpr std::size_t kBytes = std::size_t{33} << 20U;
  starpu_malloc_set_align(256);
  const auto allocate = [] {
    return starpu_malloc_on_node_flags(kGpu, kBytes, STARPU_MALLOC_COUNT | STARPU_MEMORY_OVERFLOW);
  };
  starpu_data_handle_t evicted = register_stamped(kBytes);
  use(evicted, STARPU_W, STARPU_CPU);
  use(evicted, STARPU_R, STARPU_CUDA);
  const std::uintptr_t former = stamped(starpu_data_get_interface_on_node(evicted, kGpu)).address;
  // These fill the gaps around it, so that the larger data cannot take its address.
  std::vector<std::uintptr_t> own(8);
  std::ranges::generate(own, allocate);
  starpu_data_handle_t larger = register_stamped(4 * kBytes);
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
