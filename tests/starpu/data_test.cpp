// StarPU's kinds of data, and what a program can do with a handle.
#include <numeric>

#include "tests/starpu/support.hpp"

namespace test {
namespace {

class StarpuData : public StarpuTest {
 protected:
  static Cells counting(std::size_t count) {
    Cells cells(count);
    std::iota(cells.begin(), cells.end(), 0U);
    return cells;
  }
  static std::uintptr_t address_of(Cells& cells) {
    return reinterpret_cast<std::uintptr_t>(cells.data());
  }

  /// The elements as a kernel on the far device finds them, without gaps.
  static Cells packed_far_away(starpu_data_handle_t handle) {
    Cells cells(starpu_data_get_size(handle) / sizeof(Cell));
    run(
        {{handle, STARPU_R}},
        [&](void**) {
          void* packed = nullptr;
          starpu_ssize_t bytes = 0;
          EXPECT_EQ(starpu_data_pack(handle, &packed, &bytes), 0);
          const unsigned node = starpu_worker_get_local_memory_node();
          starpu_interface_copy(reinterpret_cast<std::uintptr_t>(packed), 0, node,
                                address_of(cells), 0, STARPU_MAIN_RAM, bytes, nullptr);
          starpu_free_on_node(node, reinterpret_cast<std::uintptr_t>(packed), bytes);
        },
        far_kind());
    starpu_task_wait_for_all();
    return cells;
  }

  static Cells part_of(starpu_data_handle_t handle, starpu_data_filter filter, unsigned index) {
    starpu_data_partition(handle, &filter);
    const Cells cells = packed_far_away(starpu_data_get_sub_data(handle, 1, index));
    starpu_data_unpartition(handle, STARPU_MAIN_RAM);
    return cells;
  }
};

TEST_P(StarpuData, FiltersGiveTheirElements) {
  Cells cells = counting(36);
  starpu_data_handle_t block = nullptr;
  starpu_block_data_register(&block, STARPU_MAIN_RAM, address_of(cells), 4, 12, 3, 2, 3,
                             sizeof(Cell));
  EXPECT_EQ(part_of(block, {starpu_block_filter_block, 2, nullptr, nullptr, 0, nullptr}, 1),
            (Cells{2, 6, 14, 18, 26, 30}));
  EXPECT_EQ(part_of(block,
                    {starpu_block_filter_pick_matrix_z, 3, nullptr,
                     starpu_block_filter_pick_matrix_child_ops, 0, nullptr},
                    2),
            (Cells{24, 25, 26, 28, 29, 30}));
  EXPECT_EQ(part_of(block,
                    {starpu_block_filter_pick_matrix_y, 2, nullptr,
                     starpu_block_filter_pick_matrix_child_ops, 0, nullptr},
                    1),
            (Cells{4, 5, 6, 16, 17, 18, 28, 29, 30}));
  std::array<std::uint32_t, 3> position{1, 1, 2};
  EXPECT_EQ(part_of(block,
                    {starpu_block_filter_pick_variable, 1, nullptr,
                     starpu_block_filter_pick_variable_child_ops, 0, position.data()},
                    0),
            Cells{29});
  starpu_data_handle_t tensor = nullptr;
  starpu_tensor_data_register(&tensor, STARPU_MAIN_RAM, address_of(cells), 3, 6, 12, 1, 2, 2, 3,
                              sizeof(Cell));
  EXPECT_EQ(part_of(tensor, {starpu_tensor_filter_depth_block, 2, nullptr, nullptr, 0, nullptr}, 1),
            (Cells{6, 9, 18, 21, 30, 33}));
}

TEST_P(StarpuData, CompressedRowsAreCutAndCopiedWithTheirIndices) {
  Cells values{10, 11, 12, 13};
  Cells columns{0, 2, 1, 2};
  Cells starts{0, 2, 3, 4};
  starpu_data_handle_t rows = nullptr;
  starpu_csr_data_register(&rows, STARPU_MAIN_RAM, 4, 3, address_of(values), columns.data(),
                           starts.data(), 0, sizeof(Cell));
  EXPECT_EQ(part_of(rows, {starpu_csr_filter_vertical_block, 2, nullptr, nullptr, 0, nullptr}, 1),
            (Cells{13, 2, 3, 4}));
  EXPECT_EQ(packed_far_away(rows), (Cells{10, 11, 12, 13, 0, 2, 1, 2, 0, 2, 3, 4}));
}

TEST_P(StarpuData, AKernelMayResizeAVectorWithinItsAllocsize) {
  Cells cells(8);
  starpu_data_handle_t handle = nullptr;
  starpu_vector_data_register_allocsize(&handle, STARPU_MAIN_RAM, address_of(cells), 2,
                                        sizeof(Cell), 8 * sizeof(Cell));
  run(
      {{handle, STARPU_RW}},
      [](void** buffers) {
        STARPU_VECTOR_SET_NX(buffers[0], 3);
        write_operand(0, {7, 8, 9});
      },
      far_kind());
  EXPECT_EQ(value_of(handle), (Cells{7, 8, 9}));
  starpu_data_unregister(handle);
}

TEST_P(StarpuData, WhatIsEvictedFromAnOpenClDeviceGivesUpItsBuffers) {
  if (!GetParam().opencl()) GTEST_SKIP() << "only there does a copy have objects of its own";
  starpu_shutdown();
  const ScopedVariable memory("YOKE_GPU_MEMORY", "16KiB");
  start();
  constexpr std::size_t kFitting = 4;
  std::vector<Cells> all(10 * kFitting, Cells(1000, 1));
  std::vector<starpu_data_handle_t> handles;
  for (Cells& cells : all) {
    handles.push_back(register_run(cells.data(), cells.size()));
    run({{handles.back(), STARPU_RW}}, adding(1), STARPU_OPENCL);
  }
  starpu_task_wait_for_all();
  EXPECT_LE(static_cast<std::size_t>(live_runs()), kFitting * GetParam().count());
  std::ranges::for_each(handles, starpu_data_unregister);
  EXPECT_THAT(all, testing::Each(testing::Each(2)));
}

TEST_P(StarpuData, TwoTilesOfAMatrixHaveOneLeadingDimensionOnAGpu) {
  if (GetParam().gpus == 0 || GetParam().count() != 1) GTEST_SKIP() << "is for one GPU";
  Cells cells(std::size_t{256} * 4);
  starpu_data_handle_t whole = nullptr;
  starpu_matrix_data_register(&whole, STARPU_MAIN_RAM, address_of(cells), 256, 256, 4,
                              sizeof(Cell));
  starpu_data_filter filter{starpu_matrix_filter_block, 2, nullptr, nullptr, 0, nullptr};
  std::array<starpu_data_handle_t, 2> halves{};
  starpu_data_partition_plan(whole, &filter, halves.data());
  const auto compare = [](void** buffers) {
    EXPECT_EQ(STARPU_MATRIX_GET_LD(buffers[0]), STARPU_MATRIX_GET_LD(buffers[1]));
  };
  // The halves become views of the whole after a few rounds.
  for (int round = 0; round < 8; ++round) {
    run({{whole, STARPU_RW}}, [](void** /*buffers*/) {}, far_kind());
    run({{halves[0], STARPU_R}, {halves[1], STARPU_RW}}, compare, far_kind());
  }
  starpu_data_partition_clean(whole, 2, halves.data());
  starpu_data_unregister(whole);
}

TEST_P(StarpuData, IsCopiedFromHandleToHandle) {
  Cells from = counting(6);
  Cells to(6);
  starpu_data_handle_t source = register_run(from.data(), 6);
  starpu_data_handle_t target = register_run(to.data(), 6);
  run({{source, STARPU_RW}}, adding(1), far_kind());
  ASSERT_EQ(starpu_data_cpy(target, source, 1, nullptr, nullptr), 0);
  starpu_data_unregister_no_coherency(source);
  starpu_data_unregister(target);
  EXPECT_EQ(to, (Cells{1, 2, 3, 4, 5, 6}));
}

TEST_P(StarpuData, WithNoValueStartsFromItsInitCodelet) {
  starpu_data_handle_t handle = register_run(nullptr, 3);
  reduce_by_sum(handle);
  for (const starpu_data_access_mode mode : {STARPU_RW, STARPU_REDUX}) {
    for (int i = 0; i < 5; ++i) run({{handle, mode}}, adding(2), far_kind());
    EXPECT_EQ(value_of(handle), Cells(3, 10));
    starpu_data_invalidate(handle);
  }
  starpu_data_unregister(handle);
  EXPECT_EQ(live_runs(), 0);
}

// Chameleon's search for a pivot leaves notes in such data.
TEST_P(StarpuData, ThatWasInitialisedOnlyToBeReadAddsNothingToAReduction) {
  starpu_data_handle_t handle = register_run(nullptr, 3);
  reduce_by_sum(handle);
  run({{handle, STARPU_R}}, adding(100), STARPU_CPU);
  for (int i = 0; i < 5; ++i) run({{handle, STARPU_REDUX}}, adding(2), far_kind());
  EXPECT_EQ(value_of(handle), Cells(3, 10));
  starpu_data_unregister(handle);
}

TEST_P(StarpuData, ThatIsWrittenThroughIsHomeAfterAWait) {
  Cells cells(4);
  starpu_data_handle_t handle = register_cells(cells);
  starpu_data_set_wt_mask(handle, 1U << STARPU_MAIN_RAM);
  run({{handle, STARPU_RW}}, adding(2), far_kind());
  starpu_task_wait_for_all();
  EXPECT_EQ(cells, Cells(4, 2));
}

TEST_P(StarpuData, IsTriedForWithoutWaitingForATask) {
  Cells cells(4);
  starpu_data_handle_t handle = register_cells(cells);
  Gate gate;
  run({{handle, STARPU_R}}, [&](void**) { gate.pass(); }, STARPU_CPU);
  EXPECT_EQ(starpu_data_acquire_try(handle, STARPU_RW), -EAGAIN);
  ASSERT_EQ(starpu_data_acquire_try(handle, STARPU_R), 0);
  starpu_data_release(handle);
  gate.open();
  starpu_data_unregister(handle);
}

INSTANTIATE_TEST_SUITE_P(, StarpuData, starpu_rigs(), testing::PrintToStringParamName());

}  // namespace
}  // namespace test
