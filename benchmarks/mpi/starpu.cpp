// StarPU-MPI on two CPU workers for each rank, under its default policy and with its cache.
#include <starpu_mpi.h>

#include <cstdint>
#include <cstdlib>
#include <string>
#include <vector>

#include "benchmarks/mpi/patterns.hpp"

namespace bench {
namespace {

class StarpuOnRanks {
 public:
  explicit StarpuOnRanks(Cells& cells) : handles_(cells.size()) {
    const World world;
    // Under one name, a rank can read bus files that another is still writing, and abort.
    // NOLINTNEXTLINE(concurrency-mt-unsafe): StarPU has no threads yet.
    ::setenv("STARPU_HOSTNAME", ("rank" + std::to_string(world.rank)).c_str(), 1);
    starpu_conf settings;
    check(starpu_conf_init(&settings), "starpu_conf_init");
    settings.ncpus = 2;
    settings.ncuda = settings.nopencl = 0;
    check(starpu_mpi_init_conf(nullptr, nullptr, 0, MPI_COMM_WORLD, &settings), "starpu_mpi_init");
    update_.cpu_funcs[0] = [](void** buffers, void*) {
      const auto cell = [&](int i) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr): StarPU keeps addresses as integers.
        return reinterpret_cast<Cell*>(STARPU_VARIABLE_GET_PTR(buffers[i]));
      };
      update(cell(0), cell(1), cell(2));
    };
    update_.nbuffers = 3;
    update_.modes[0] = STARPU_RW;
    update_.modes[1] = update_.modes[2] = STARPU_R;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const bool own = world.owner(i) == world.rank;
      starpu_variable_data_register(&handles_[i], own ? STARPU_MAIN_RAM : -1,
                                    own ? reinterpret_cast<std::uintptr_t>(&cells[i]) : 0,
                                    sizeof(Cell));
      starpu_mpi_data_register(handles_[i], static_cast<starpu_mpi_tag_t>(i), world.owner(i));
    }
  }
  StarpuOnRanks(const StarpuOnRanks&) = delete;
  StarpuOnRanks& operator=(const StarpuOnRanks&) = delete;
  ~StarpuOnRanks() {
    for (starpu_data_handle_t handle : handles_) starpu_data_unregister(handle);
    starpu_mpi_shutdown();
  }

  void task(std::size_t out, std::size_t a, std::size_t b) {
    check(starpu_mpi_task_insert(MPI_COMM_WORLD, &update_, STARPU_RW, handles_[out], STARPU_R,
                                 handles_[a], STARPU_R, handles_[b], 0),
          "starpu_mpi_task_insert");
  }
  static void wait() {
    check(starpu_mpi_wait_for_all(MPI_COMM_WORLD), "starpu_mpi_wait_for_all");
    MPI_Barrier(MPI_COMM_WORLD);
  }

 private:
  starpu_codelet update_{};
  std::vector<starpu_data_handle_t> handles_;
};

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::run_on_ranks<bench::StarpuOnRanks>(argc, argv); }
