#include "support/threads/affinity.hpp"

#include <vector>

// These are null unless the program has an OpenMP runtime.
extern "C" {
[[gnu::weak]] int omp_get_proc_bind();
[[gnu::weak]] int omp_in_parallel();
[[gnu::weak]] int omp_get_num_places();
[[gnu::weak]] int omp_get_place_num_procs(int place);
[[gnu::weak]] void omp_get_place_proc_ids(int place, int* ids);
}

namespace yoke {
namespace {

bool openmp_binds_threads() {
  return omp_get_proc_bind != nullptr && omp_in_parallel != nullptr &&
         omp_get_num_places != nullptr && omp_get_place_num_procs != nullptr &&
         omp_get_place_proc_ids != nullptr && omp_get_proc_bind() != 0;
}

cpu_set_t cpus_of_place(int place) {
  std::vector<int> ids(omp_get_place_num_procs(place));
  omp_get_place_proc_ids(place, ids.data());
  cpu_set_t cpus{};
  for (const int id : ids) CPU_SET(id, &cpus);
  return cpus;
}

}  // namespace

std::optional<cpu_set_t> allowed_cpus() {
  cpu_set_t own{};
  if (::sched_getaffinity(0, sizeof own, &own) != 0) return std::nullopt;
  if (!openmp_binds_threads()) return own;
  // Outside a parallel region OpenMP binds to the first place alone, so any other mask is the
  // program's own choice. omp_get_place_num() cannot tell us: libgomp's binds its caller.
  cpu_set_t all_places{};
  bool is_bound = false;
  for (int place = 0; place < omp_get_num_places(); ++place) {
    const cpu_set_t cpus = cpus_of_place(place);
    if (CPU_EQUAL(&cpus, &own) && (place == 0 || omp_in_parallel() != 0)) is_bound = true;
    CPU_OR(&all_places, &all_places, &cpus);
  }
  return is_bound ? all_places : own;
}

}  // namespace yoke
