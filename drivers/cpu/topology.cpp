#include "drivers/cpu/topology.hpp"

#include <hwloc.h>

#include <algorithm>
#include <memory>
#include <thread>

#include "support/threads/fork.hpp"
#include "support/threads/thread.hpp"

namespace yoke::drivers::cpu {
namespace {

/// Null if hwloc fails. Loading takes milliseconds, so it happens once, and the result is kept for
/// runtimes that start or stop during static destruction.
hwloc_topology_t shared_topology() {
  const ForkDelay delay;
  static hwloc_topology* const topology = []() -> hwloc_topology_t {
    hwloc_topology_t loaded = nullptr;
    if (hwloc_topology_init(&loaded) != 0) return nullptr;
    hwloc_topology_set_flags(loaded, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
    hwloc_topology_set_cache_types_filter(loaded, HWLOC_TYPE_FILTER_KEEP_NONE);
    if (hwloc_topology_load(loaded) == 0) return loaded;
    hwloc_topology_destroy(loaded);
    return nullptr;
  }();
  return topology;
}

unsigned count(hwloc_topology_t topology, hwloc_obj_type_t type) {
  return static_cast<unsigned>(std::max(hwloc_get_nbobjs_by_type(topology, type), 0));
}

std::string model_name(hwloc_topology_t topology) {
  for (hwloc_obj_t object = hwloc_get_obj_by_type(topology, HWLOC_OBJ_PU, 0); object != nullptr;
       object = object->parent) {
    if (const char* name = hwloc_obj_get_info_by_name(object, "CPUModel")) {
      const std::string model = name;
      return model.substr(0, model.find_last_not_of(' ') + 1);
    }
  }
  const char* architecture =
      hwloc_obj_get_info_by_name(hwloc_get_root_obj(topology), "Architecture");
  return architecture != nullptr ? architecture : "unknown CPU";
}

unsigned count_allowed(hwloc_topology_t topology, hwloc_obj_type_t type) {
  const WorkerMasks masks;
  const std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)> mask(hwloc_bitmap_alloc(),
                                                                           hwloc_bitmap_free);
  if (!mask || hwloc_get_cpubind(topology, mask.get(), HWLOC_CPUBIND_THREAD) != 0) {
    return count(topology, type);
  }
  unsigned allowed = 0;
  for (unsigned i = 0; i < count(topology, type); ++i) {
    if (hwloc_bitmap_intersects(hwloc_get_obj_by_type(topology, type, i)->cpuset, mask.get()) !=
        0) {
      ++allowed;
    }
  }
  return allowed;
}

}  // namespace

Topology detect_topology() {
  hwloc_topology_t topology = shared_topology();
  if (topology == nullptr) {
    const unsigned threads = std::thread::hardware_concurrency();
    return {"unknown CPU", 1, 1, threads, threads, threads};
  }
  const hwloc_obj_type_t core = count(topology, HWLOC_OBJ_CORE) > 0 ? HWLOC_OBJ_CORE : HWLOC_OBJ_PU;
  return {model_name(topology),
          count(topology, HWLOC_OBJ_PACKAGE),
          count(topology, HWLOC_OBJ_NUMANODE),
          count(topology, core),
          count(topology, HWLOC_OBJ_PU),
          count_allowed(topology, core)};
}

}  // namespace yoke::drivers::cpu
