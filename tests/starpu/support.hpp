#pragma once

#include <starpu.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "support/opencl_api.hpp"
#include "tests/support/environment.hpp"
#include "tests/support/helpers.hpp"

namespace test {

using Cell = std::uint32_t;
using Cells = std::vector<Cell>;
using Action = std::function<void(void** buffers)>;

/// Runs StarPU with three CPU workers and the rig's GPUs.
class StarpuTest : public RigTest {
 protected:
  void SetUp() override;
  void TearDown() override;
  static void start();

  /// A GPU where there is one.
  static unsigned long long far_kind() {
    if (GetParam().opencl()) return STARPU_OPENCL;
    return GetParam().gpus > 0 ? STARPU_CUDA : STARPU_CPU;
  }

  /// Call it while StarPU is stopped. The entries are put back after the test.
  yoke::opencl_api::Api& replaceable_opencl_calls();
  /// As they were before that call.
  static inline yoke::opencl_api::Api real_opencl_calls{};

 private:
  std::optional<ScopedVariable> devices_;
  yoke::opencl_api::Api* replaced_calls_ = nullptr;
};

inline auto starpu_rigs() {
  return rigs({"history"}, {0, 1, 2, Rig::kRealGpu, Rig::kOpenCl, Rig::kTwoOpenCl});
}

/// A task whose kernel is the action, on any worker. It has yet to be submitted.
starpu_task* task_of(const std::vector<starpu_data_descr>& operands, Action action);
void run(const std::vector<starpu_data_descr>& operands, Action action,
         unsigned long long where = STARPU_CPU | STARPU_CUDA | STARPU_OPENCL);

starpu_data_handle_t register_cells(Cells& cells);
/// The same for data with an interface of the test's own. With no `cells` it has no home.
starpu_data_handle_t register_run(Cell* cells, std::size_t count);
/// Cuts such data into equal parts.
starpu_data_filter run_filter(unsigned parts);
/// The allocations of that interface that have not been freed.
int live_runs();

/// These two are for a kernel, on any device. They take its `i`th operand for an array of cells.
Cells read_operand(unsigned i);
void write_operand(unsigned i, const Cells& cells);
/// Adds to every cell of the first operand.
Action adding(Cell amount);
/// Makes STARPU_REDUX a sum.
void reduce_by_sum(starpu_data_handle_t handle);

/// Acquires the data to read it.
Cells value_of(starpu_data_handle_t handle);

}  // namespace test
