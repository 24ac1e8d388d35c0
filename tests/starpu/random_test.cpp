// Random programs on StarPU's interface, against their serial run.
#include <algorithm>
#include <atomic>
#include <deque>
#include <random>
#include <span>

#include "support/opencl_api.hpp"
#include "support/pci_vendors.hpp"
#include "tests/starpu/support.hpp"

namespace test {
namespace {

constexpr std::size_t kCells = 48;

/// Halves whose elements are twice as wide, and so no boxes of the vector.
starpu_data_filter widening_filter() {
  starpu_data_filter filter{};
  filter.nchildren = 2;
  filter.filter_func = [](void* parent, void* child, starpu_data_filter* own, unsigned id,
                          unsigned parts) {
    starpu_vector_filter_block(parent, child, own, id, parts);
    STARPU_VECTOR_GET_NX(child) /= 2;
    STARPU_VECTOR_GET_ELEMSIZE(child) *= 2;
  };
  return filter;
}

starpu_data_filter block_filter(unsigned parts) {
  starpu_data_filter filter{};
  filter.nchildren = parts;
  filter.filter_func = starpu_vector_filter_block;
  return filter;
}

class Program {
 public:
  explicit Program(unsigned seed) : random_(seed) {
    for (unsigned kind = 0; kind < 5; ++kind) add_whole(kind);
  }

  void take_step() {
    const unsigned choice = below(20);
    if (choice < 15) {
      add_task();
    } else if (choice < 17) {
      modify_in_callback(any_piece());
    } else if (choice == 17) {
      open_a_tag();
    } else if (choice == 18) {
      const Piece& piece = any_piece();
      starpu_data_invalidate_submit(piece.handle);
      overwrite(piece);
    } else if (below(3) == 0) {
      while (!shut_tags_.empty()) open_a_tag();
      const Piece& piece = any_piece();
      EXPECT_THAT(value_of(piece.handle), testing::ElementsAreArray(piece.expected));
    }
  }

  void finish() {
    while (!shut_tags_.empty()) open_a_tag();
    for (; !plans_.empty(); plans_.pop_back()) {
      auto& [parent, children] = plans_.back();
      starpu_data_partition_clean(parent, static_cast<unsigned>(children.size()), children.data());
    }
    for (const Whole& whole : wholes_) {
      if (whole.home.empty()) {
        EXPECT_EQ(value_of(whole.handle), whole.expected);
        starpu_data_unregister_submit(whole.handle);
      } else {
        starpu_data_unregister(whole.handle);
        EXPECT_EQ(whole.home, whole.expected);
      }
    }
    starpu_task_wait_for_all();
    EXPECT_EQ(callbacks_left_.load(), 0);
    EXPECT_EQ(live_runs(), 0);
  }

 private:
  struct Whole {
    Cells home;
    Cells expected = Cells(kCells);
    starpu_data_handle_t handle = nullptr;
  };
  struct Piece {
    starpu_data_handle_t handle;
    const Whole* whole;
    std::span<Cell> expected;
  };

  unsigned below(std::size_t limit) { return static_cast<unsigned>(random_() % limit); }
  const Piece& any_piece() { return pieces_[below(pieces_.size())]; }

  /// Returns the first part.
  Piece cut(const Piece parent, starpu_data_filter filter) {
    auto& [handle, children] =
        plans_.emplace_back(parent.handle, std::vector<starpu_data_handle_t>(filter.nchildren));
    starpu_data_partition_plan(handle, &filter, children.data());
    const std::size_t size = parent.expected.size() / children.size();
    for (std::size_t i = 0; i < children.size(); ++i)
      pieces_.push_back({children[i], parent.whole, parent.expected.subspan(i * size, size)});
    return pieces_[pieces_.size() - children.size()];
  }

  /// The first two kinds are runs. The odd ones have no home, and the last has only boxes.
  void add_whole(unsigned kind) {
    Whole& whole = wholes_.emplace_back();
    if (kind % 2 == 0) whole.home.resize(kCells);
    if (kind < 2) {
      whole.handle = register_run(whole.home.empty() ? nullptr : whole.home.data(), kCells);
    } else if (whole.home.empty()) {
      starpu_vector_data_register(&whole.handle, -1, 0, kCells, sizeof(Cell));
    } else {
      whole.handle = register_cells(whole.home);
    }
    reduce_by_sum(whole.handle);
    const Piece all = pieces_.emplace_back(Piece{whole.handle, &whole, whole.expected});
    const auto filter = kind < 2 ? run_filter : block_filter;
    const Piece half = cut(all, filter(2));
    cut(all, filter(3));
    cut(half, filter(2));
    if (kind == 2 || kind == 3) cut(below(2) == 0 ? all : half, widening_filter());
    if (whole.home.empty()) overwrite(all);
  }

  void overwrite(const Piece& piece) {
    const Cells cells(piece.expected.size(), below(1000));
    std::ranges::copy(cells, piece.expected.begin());
    run({{piece.handle, STARPU_W}}, [cells](void** /*buffers*/) { write_operand(0, cells); });
  }

  static void apply(std::span<Cell> target, std::span<const Cell> source, Cell factor) {
    for (std::size_t i = 0; i < target.size(); ++i)
      target[i] = factor * target[i] + source[i % source.size()] + 1;
  }

  void add_task() {
    const Piece& target = any_piece();
    const Piece& source = any_piece();
    if (source.whole == target.whole) return;
    constexpr std::array<int, 4> kModes{STARPU_RW, STARPU_RW, STARPU_RW | STARPU_COMMUTE,
                                        STARPU_REDUX};
    const auto mode = static_cast<starpu_data_access_mode>(kModes[below(kModes.size())]);
    const Cell factor = mode == STARPU_RW ? 3 : 1;
    apply(target.expected, source.expected, factor);
    std::vector<starpu_data_descr> operands{{target.handle, mode}, {source.handle, STARPU_R}};
    const Piece& room = any_piece();
    const bool has_scratch =
        below(4) == 0 && room.whole != source.whole && room.whole != target.whole;
    if (has_scratch) operands.push_back({room.handle, STARPU_SCRATCH});
    starpu_task* const task = task_of(operands, [=](void** /*buffers*/) {
      if (has_scratch) write_operand(2, Cells(read_operand(2).size(), 0xBAD));
      Cells cells = read_operand(0);
      apply(cells, read_operand(1), factor);
      write_operand(0, cells);
    });
    add_options(*task);
    ASSERT_EQ(starpu_task_submit(task), 0);
  }

  void add_options(starpu_task& task) {
    if (below(2) == 0) {
      task.execute_on_a_specific_worker = 1;
      task.workerid = below(starpu_worker_get_count());
    }
    if (below(4) == 0) {
      ++callbacks_left_;
      task.callback_func = [](void* left) { --*static_cast<std::atomic<int>*>(left); };
      task.callback_arg = &callbacks_left_;
    }
    if (below(12) == 0) {
      task.use_tag = 1;
      task.tag_id = next_tag_++;
      starpu_tag_declare_deps(task.tag_id, 1, shut_tags_.emplace_back(next_tag_++));
    }
  }

  void open_a_tag() {
    if (shut_tags_.empty()) return;
    std::swap(shut_tags_[below(shut_tags_.size())], shut_tags_.back());
    starpu_tag_notify_from_apps(shut_tags_.back());
    shut_tags_.pop_back();
  }

  static void modify_in_callback(const Piece& piece) {
    for (Cell& cell : piece.expected) cell *= 5;
    const auto modify = [](void* argument) {
      auto* const handle = static_cast<starpu_data_handle_t>(argument);
      for (Cell& cell : std::span(static_cast<Cell*>(starpu_data_get_local_ptr(handle)),
                                  starpu_data_get_size(handle) / sizeof(Cell)))
        cell *= 5;
      starpu_data_release(handle);
    };
    starpu_data_acquire_cb(piece.handle, STARPU_RW, modify, piece.handle);
  }

  static inline starpu_tag_t next_tag_ = 0;

  std::mt19937 random_;
  std::deque<Whole> wholes_;
  std::deque<Piece> pieces_;
  std::vector<std::pair<starpu_data_handle_t, std::vector<starpu_data_handle_t>>> plans_;
  std::vector<starpu_tag_t> shut_tags_;
  std::atomic<int> callbacks_left_{0};
};

void run_random_programs() {
  const unsigned first =
      GTEST_FLAG_GET(shuffle) ? 100 * testing::UnitTest::GetInstance()->random_seed() : 0;
  for (unsigned seed = first; seed < first + 12 && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Program program(seed);
    for (unsigned step = 0; step < 300; ++step) program.take_step();
    program.finish();
  }
}

class StarpuRandom : public StarpuTest {};

TEST_P(StarpuRandom, EqualsItsSerialRun) { run_random_programs(); }

TEST_P(StarpuRandom, EqualsItsSerialRunInLittleMemoryWithSeveralWorkersOnAGpu) {
  starpu_shutdown();
  const ScopedVariable memory("YOKE_GPU_MEMORY", "2KiB");
  const ScopedVariable workers("STARPU_NWORKER_PER_CUDA", "3");
  start();
  run_random_programs();
}

TEST_P(StarpuRandom, EqualsItsSerialRunInLittleMemoryWithNoSubBufferOnNvidiasOpenCl) {
  if (!GetParam().opencl()) GTEST_SKIP() << "is for OpenCL";
  namespace cl = yoke::opencl_api;
  starpu_shutdown();
  cl::Api& calls = replaceable_opencl_calls();
  calls.get_device_info = [](auto* id, cl::Name name, std::size_t size, void* value, auto* given) {
    const cl::Status status = real_opencl_calls.get_device_info(id, name, size, value, given);
    if (name == cl::kDeviceVendorId) *static_cast<cl::Count*>(value) = yoke::kNvidia;
    return status;
  };
  calls.create_sub_buffer = [](auto... arguments) {
    ADD_FAILURE() << "that could crash the driver";
    return real_opencl_calls.create_sub_buffer(arguments...);
  };
  const ScopedVariable memory("YOKE_GPU_MEMORY", "2KiB");
  start();
  run_random_programs();
}

TEST_P(StarpuRandom, EqualsItsSerialRunWithAThreadForEachWorkerOfAGpu) {
  starpu_shutdown();
  const ScopedVariable workers("STARPU_NWORKER_PER_CUDA", "4");
  const ScopedVariable threads("STARPU_CUDA_THREAD_PER_WORKER", "1");
  start();
  run_random_programs();
}

INSTANTIATE_TEST_SUITE_P(, StarpuRandom, starpu_rigs(), testing::PrintToStringParamName());

}  // namespace
}  // namespace test
