#include "bindings/starpu/data/tenants.hpp"

#include <map>

#include "support/threads/mutex.hpp"

namespace yoke::starpu {
namespace {

struct Tenancy {
  const std::byte* block;
  std::weak_ptr<const Tenant> tenant;
};

struct Tenancies {
  Mutex mutex;
  std::map<const std::byte*, Tenancy> by_end YOKE_GUARDED_BY(mutex);
};

}  // namespace

void take_block(const void* block, std::size_t bytes, const std::shared_ptr<const Tenant>& next) {
  static auto* const all = new Tenancies;  // Tasks may run as the program exits.
  if (bytes == 0) return;
  const auto* const first = static_cast<const std::byte*>(block);
  const Hold lock(all->mutex);
  auto entry = all->by_end.upper_bound(first);
  while (entry != all->by_end.end() && entry->second.block < first + bytes) {
    if (const auto former = entry->second.tenant.lock()) {
      if (former == next && entry->second.block == first) return;
      former->leave(entry->second.block);
    }
    entry = all->by_end.erase(entry);
  }
  if (next) all->by_end.emplace(first + bytes, Tenancy{first, next});
}

}  // namespace yoke::starpu
