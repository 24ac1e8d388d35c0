// The library's one reserve of memory, for the templates and the MPI library.
#include "yoke/detail/out_of_memory.hpp"

#include "support/memory_reserve.hpp"

namespace yoke::detail {

void require_memory_for_new_work() {
  if (!has_memory_for_new_work()) throw_out_of_memory();
}

bool draw_on_reserve() noexcept { return spend_memory_reserve(); }

}  // namespace yoke::detail
