#include "tests/starpu/support.hpp"

#include <algorithm>
#include <atomic>
#include <memory>

#include "runtime/api/port.hpp"

namespace test {
namespace {

struct Run {
  std::uintptr_t address;
  std::size_t count;
};

std::atomic<int> runs_allocated{0};

Run& run_in(void* interface) { return *static_cast<Run*>(interface); }

void* pointer_to(std::uintptr_t address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

starpu_data_interface_ops& run_ops() {
  static const starpu_data_copy_methods copies = [] {
    starpu_data_copy_methods methods{};
    methods.any_to_any = [](void* from, unsigned from_node, void* to, unsigned to_node,
                            void* async) {
      return starpu_interface_copy(run_in(from).address, 0, from_node, run_in(to).address, 0,
                                   to_node, run_in(from).count * sizeof(Cell), async);
    };
    return methods;
  }();
  static starpu_data_interface_ops all = [] {
    starpu_data_interface_ops ops{};
    ops.register_data_handle = [](starpu_data_handle_t handle, int home, void* given) {
      for (int node = 0; node < STARPU_MAXNODES; ++node) {
        run_in(starpu_data_get_interface_on_node(handle, node)) = {
            node == home ? run_in(given).address : 0, run_in(given).count};
      }
    };
    ops.allocate_data_on_node = [](void* interface, unsigned node) {
      const std::size_t bytes = run_in(interface).count * sizeof(Cell);
      run_in(interface).address = starpu_malloc_on_node(node, bytes);
      ++runs_allocated;
      return static_cast<starpu_ssize_t>(bytes);
    };
    ops.free_data_on_node = [](void* interface, unsigned node) {
      starpu_free_on_node(node, run_in(interface).address, run_in(interface).count * sizeof(Cell));
      --runs_allocated;
    };
    ops.to_pointer = [](void* interface, unsigned /*node*/) {
      return pointer_to(run_in(interface).address);
    };
    ops.get_size = [](starpu_data_handle_t handle) {
      return run_in(starpu_data_get_interface_on_node(handle, 0)).count * sizeof(Cell);
    };
    ops.copy_methods = &copies;
    ops.interfaceid = STARPU_UNKNOWN_INTERFACE_ID;
    ops.interface_size = sizeof(Run);
    ops.name = "run";
    return ops;
  }();
  return all;
}

starpu_codelet codelet_of(starpu_cpu_func_t kernel) {
  starpu_codelet codelet{};
  codelet.cpu_funcs[0] = codelet.cuda_funcs[0] = codelet.opencl_funcs[0] = kernel;
  codelet.nbuffers = STARPU_VARIABLE_NBUFFERS;
  return codelet;
}

Cells read_at(void* address, std::size_t count) {
  Cells cells(count);
  starpu_interface_copy(reinterpret_cast<std::uintptr_t>(address), 0,
                        starpu_worker_get_local_memory_node(),
                        reinterpret_cast<std::uintptr_t>(cells.data()), 0, STARPU_MAIN_RAM,
                        count * sizeof(Cell), nullptr);
  return cells;
}

void write_at(void* address, const Cells& cells) {
  starpu_interface_copy(reinterpret_cast<std::uintptr_t>(cells.data()), 0, STARPU_MAIN_RAM,
                        reinterpret_cast<std::uintptr_t>(address), 0,
                        starpu_worker_get_local_memory_node(), cells.size() * sizeof(Cell),
                        nullptr);
}

/// A reduction's step has no handles, so its argument says whether its interfaces are runs.
Run run_of_step(void* interface, const void* argument) {
  if (argument != nullptr) return run_in(interface);
  return {STARPU_VECTOR_GET_PTR(interface),
          STARPU_VECTOR_GET_NX(interface) * STARPU_VECTOR_GET_ELEMSIZE(interface) / sizeof(Cell)};
}

}  // namespace

void StarpuTest::SetUp() {
  RigTest::SetUp();
  if (IsSkipped()) return;
  if (GetParam().opencl()) {
    starpu_opencl_enable();
    devices_.emplace("STARPU_OPENCL_ON_CPUS", "1");
  } else if (!GetParam().real()) {
    devices_.emplace("YOKE_SIM_GPUS", std::to_string(GetParam().gpus).c_str());
  }
  start();
}

void StarpuTest::start() {
  starpu_conf conf{};
  starpu_conf_init(&conf);
  conf.ncpus = 3;
  conf.ncuda = GetParam().gpus > 0 && !GetParam().opencl() ? 1 : 0;
  conf.nopencl = GetParam().opencl() ? static_cast<int>(GetParam().count()) : 0;
  ASSERT_EQ(starpu_init(&conf), 0);
}

void StarpuTest::TearDown() {
  if (starpu_is_initialized() != 0) starpu_shutdown();
  if (replaced_calls_ != nullptr) *replaced_calls_ = real_opencl_calls;
}

yoke::opencl_api::Api& StarpuTest::replaceable_opencl_calls() {
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): tests may replace its entries.
  replaced_calls_ = &const_cast<yoke::opencl_api::Api&>(yoke::runtime::Port::opencl_calls());
  real_opencl_calls = *replaced_calls_;
  return *replaced_calls_;
}

starpu_task* task_of(const std::vector<starpu_data_descr>& operands, Action action) {
  static starpu_codelet acting = codelet_of([](void** buffers, void* argument) {
    const std::unique_ptr<Action> own(static_cast<Action*>(argument));
    (*own)(buffers);
  });
  return starpu_task_build(&acting, STARPU_DATA_MODE_ARRAY, operands.data(),
                           static_cast<int>(operands.size()), STARPU_CL_ARGS_NFREE,
                           new Action(std::move(action)), sizeof(Action), 0);
}

void run(const std::vector<starpu_data_descr>& operands, Action action, unsigned long long where) {
  starpu_task* const task = task_of(operands, std::move(action));
  task->where = static_cast<std::int32_t>(where);
  ASSERT_EQ(starpu_task_submit(task), 0);
}

starpu_data_handle_t register_cells(Cells& cells) {
  starpu_data_handle_t handle = nullptr;
  starpu_vector_data_register(&handle, STARPU_MAIN_RAM,
                              reinterpret_cast<std::uintptr_t>(cells.data()), cells.size(),
                              sizeof(Cell));
  return handle;
}

starpu_data_handle_t register_run(Cell* cells,
                                  std::size_t count) {  // NOLINT(readability-non-const-parameter)
  Run run{reinterpret_cast<std::uintptr_t>(cells), count};
  starpu_data_handle_t handle = nullptr;
  starpu_data_register(&handle, cells != nullptr ? STARPU_MAIN_RAM : -1, &run, &run_ops());
  return handle;
}

starpu_data_filter run_filter(unsigned parts) {
  starpu_data_filter filter{};
  filter.nchildren = parts;
  filter.filter_func = [](void* parent, void* child, starpu_data_filter* /*filter*/, unsigned id,
                          unsigned all) {
    const std::size_t count = run_in(parent).count / all;
    run_in(child) = {run_in(parent).address + id * count * sizeof(Cell), count};
  };
  return filter;
}

int live_runs() { return runs_allocated.load(); }

Cells read_operand(unsigned i) {
  starpu_data_handle_t handle = STARPU_TASK_GET_HANDLE(starpu_task_get_current(), i);
  return read_at(starpu_data_get_local_ptr(handle), starpu_data_get_size(handle) / sizeof(Cell));
}

void write_operand(unsigned i, const Cells& cells) {
  write_at(starpu_data_get_local_ptr(STARPU_TASK_GET_HANDLE(starpu_task_get_current(), i)), cells);
}

Action adding(Cell amount) {
  return [amount](void** /*buffers*/) {
    Cells cells = read_operand(0);
    for (Cell& cell : cells) cell += amount;
    write_operand(0, cells);
  };
}

void reduce_by_sum(starpu_data_handle_t handle) {
  static starpu_codelet init = codelet_of([](void** buffers, void* argument) {
    const Run lane = run_of_step(buffers[0], argument);
    write_at(pointer_to(lane.address), Cells(lane.count));
  });
  static starpu_codelet combine = codelet_of([](void** buffers, void* argument) {
    const Run into = run_of_step(buffers[0], argument);
    Cells sums = read_at(pointer_to(into.address), into.count);
    std::ranges::transform(
        sums, read_at(pointer_to(run_of_step(buffers[1], argument).address), into.count),
        sums.begin(), std::plus());
    write_at(pointer_to(into.address), sums);
  });
  void* const argument = starpu_data_get_interface_ops(handle) == &run_ops() ? &run_ops() : nullptr;
  starpu_data_set_reduction_methods_with_args(handle, &combine, argument, &init, argument);
}

Cells value_of(starpu_data_handle_t handle) {
  starpu_data_acquire(handle, STARPU_R);
  const Cells cells =
      read_at(starpu_data_get_local_ptr(handle), starpu_data_get_size(handle) / sizeof(Cell));
  starpu_data_release(handle);
  return cells;
}

}  // namespace test
