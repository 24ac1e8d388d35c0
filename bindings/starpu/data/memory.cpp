// The memory that programs and their interfaces allocate.
#include "bindings/starpu/data/memory.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <memory>
#include <optional>
#include <unordered_map>
#include <utility>

#include "bindings/starpu/base/gpu_calls.hpp"
#include "bindings/starpu/base/session.hpp"
#include "support/threads/mutex.hpp"
#include "yoke/pinned_allocator.hpp"

namespace yoke::starpu {
namespace {

/// Enough for any type and any vector load, and small enough that a block's rounding covers it.
constexpr std::size_t kPieceAlignment = 16;
/// Pinning takes whole pages and a call to the driver, and Yoke batches small copies anyway.
constexpr std::size_t kSmallestPinnedAllocation = 4096;

thread_local BlockLoan* current_loan = nullptr;
thread_local const BlockReturn* current_return = nullptr;
std::atomic<std::size_t> host_alignment{64};
std::atomic<int> default_host_flags{STARPU_MALLOC_PINNED | STARPU_MALLOC_COUNT};

std::uintptr_t number_of(const void* memory) { return reinterpret_cast<std::uintptr_t>(memory); }

struct Allocation {
  enum class Kind { heap, pinned, gpu, opencl };

  Kind kind;
  unsigned node;
  std::size_t counted_bytes;
};

class Allocations {
 public:
  void add(void* memory, const Allocation& allocation) {
    const Hold lock(mutex_);
    // A program may have given this address to `free`, as it may with StarPU on CPUs alone.
    take_locked(memory);
    all_.emplace(memory, allocation);
    counted_[allocation.node] += allocation.counted_bytes;
  }
  std::optional<Allocation> take(void* memory) {
    const Hold lock(mutex_);
    return take_locked(memory);
  }
  std::size_t counted_on(unsigned node) {
    const Hold lock(mutex_);
    return counted_[node];
  }

 private:
  std::optional<Allocation> take_locked(void* memory) YOKE_REQUIRES(mutex_) {
    const auto entry = all_.extract(memory);
    if (!entry) return std::nullopt;
    counted_[entry.mapped().node] -= entry.mapped().counted_bytes;
    return entry.mapped();
  }

  Mutex mutex_;
  std::unordered_map<void*, Allocation> all_ YOKE_GUARDED_BY(mutex_);
  std::array<std::size_t, STARPU_MAXNODES> counted_ YOKE_GUARDED_BY(mutex_){};
};

Allocations& allocations() {
  static auto* const all = new Allocations;  // Programs free memory as they exit.
  return *all;
}

/// The blocks on the host that have been lent and not returned. Programs may give their pieces to
/// `starpu_free`, which passes what it does not know on to `free`.
class HostLoans {
 public:
  void add(const void* block, std::size_t bytes) {
    const Hold lock(mutex_);
    sizes_[number_of(block)] = bytes;
  }
  void remove(const void* block) {
    const Hold lock(mutex_);
    sizes_.erase(number_of(block));
  }
  bool cover(const void* memory) {
    const Hold lock(mutex_);
    const auto before = sizes_.lower_bound(number_of(memory));
    return before != sizes_.end() && number_of(memory) - before->first < before->second;
  }

 private:
  Mutex mutex_;
  std::map<std::uintptr_t, std::size_t, std::greater<>> sizes_ YOKE_GUARDED_BY(mutex_);
};

HostLoans& host_loans() {
  static auto* const all = new HostLoans;  // Programs free memory as they exit.
  return *all;
}

bool has_cuda_gpus() {
  return session().running.load() != nullptr && session().workers.is_real_cuda(1);
}

std::optional<std::size_t> room_on(unsigned node) {
  const auto [limit, used] = session().port().memory_use(node);
  if (!limit) return std::nullopt;
  return *limit - std::min(*limit, used + allocations().counted_on(node));
}

/// Null if there is no room.
void* allocate(unsigned node, std::size_t bytes, int flags) try {
  const bool counts = (flags & STARPU_MALLOC_COUNT) != 0;
  if (counts && (flags & (STARPU_MEMORY_OVERFLOW | STARPU_MALLOC_NORECLAIM)) == 0 &&
      session().running.load() != nullptr && bytes > room_on(node).value_or(bytes)) {
    return nullptr;
  }
  Allocation allocation{Allocation::Kind::heap, node, counts ? bytes : 0};
  const std::size_t alignment = host_alignment.load();
  void* memory = nullptr;
  if (node != 0 && session().workers.is_real_cuda(node)) {
    allocation.kind = Allocation::Kind::gpu;
    memory = gpu::allocate(session().workers.ordinals[node - 1], std::max<std::size_t>(bytes, 1));
  } else if (session().workers.is_opencl(node)) {
    allocation.kind = Allocation::Kind::opencl;
    memory = session().workers.opencl_on(node).allocate(bytes).release();
  } else if ((flags & STARPU_MALLOC_PINNED) != 0 && has_cuda_gpus() &&
             bytes >= kSmallestPinnedAllocation && alignment <= kSmallestPinnedAllocation) {
    allocation.kind = Allocation::Kind::pinned;
    memory = detail::allocate_pinned(bytes);
  } else if (::posix_memalign(&memory, alignment, std::max<std::size_t>(bytes, 1)) != 0) {
    return nullptr;
  }
  if (memory != nullptr) allocations().add(memory, allocation);
  return memory;
} catch (const std::bad_alloc&) {
  return nullptr;
}

/// Returns false if the memory is not known to be Yoke's.
bool deallocate(void* memory) {
  if (current_return != nullptr && current_return->covers(memory)) return true;
  const std::optional<Allocation> allocation = allocations().take(memory);
  if (!allocation) return host_loans().cover(memory);
  switch (allocation->kind) {
    case Allocation::Kind::heap:
      std::free(memory);
      break;
    case Allocation::Kind::pinned:
      detail::free_pinned(memory);
      break;
    case Allocation::Kind::gpu:
      gpu::deallocate(memory);
      break;
    case Allocation::Kind::opencl:
      opencl::ReleaseBuffer()(static_cast<_cl_mem*>(memory));
      break;
  }
  return true;
}

starpu_ssize_t or_no_limit(std::optional<std::size_t> bytes) {
  return bytes ? static_cast<starpu_ssize_t>(*bytes) : -1;
}

}  // namespace

BlockLoan::BlockLoan(unsigned node, void* block, std::size_t bytes)
    : node_(node), next_(block), bytes_left_(bytes), outer_(current_loan) {
  if (node == 0) host_loans().add(block, bytes);
  current_loan = this;
}

BlockLoan::BlockLoan() : BlockLoan(STARPU_MAXNODES, nullptr, 0) {}

BlockLoan::~BlockLoan() { current_loan = outer_; }

void* BlockLoan::take(unsigned node, std::size_t bytes) {
  if (node == node_ && session().workers.is_opencl(node)) return take_window(bytes);
  bytes = std::max<std::size_t>(bytes, 1);  // Its address must lie within the block.
  if (node != node_ || std::align(kPieceAlignment, bytes, next_, bytes_left_) == nullptr)
    return nullptr;
  allocations().take(next_);  // The address may be that of one which the program gave to `free`.
  bytes_left_ -= bytes;
  return std::exchange(next_, static_cast<std::byte*>(next_) + bytes);
}

void* BlockLoan::take_window(std::size_t bytes) {
  if (bytes == 0 || bytes > bytes_left_) return nullptr;
  const opencl::Device& device = session().workers.opencl_on(node_);
  const std::size_t gap = device.gap_before_window(next_);
  if (gap > bytes_left_ - bytes) return nullptr;
  std::byte* const first = static_cast<std::byte*>(next_) + gap;
  _cl_mem* const window = device.window_on(first, bytes).release();
  if (window == nullptr) return nullptr;
  allocations().add(window, {Allocation::Kind::opencl, node_, 0});
  next_ = first + bytes;
  bytes_left_ -= gap + bytes;
  return window;
}

BlockReturn::BlockReturn(unsigned node, const void* block, std::size_t bytes)
    : first_(number_of(block)), bytes_(bytes), outer_(std::exchange(current_return, this)) {
  if (node == 0) host_loans().remove(block);
}

BlockReturn::~BlockReturn() { current_return = outer_; }

bool BlockReturn::covers(const void* memory) const { return number_of(memory) - first_ < bytes_; }

}  // namespace yoke::starpu

using namespace yoke::starpu;

void starpu_malloc_set_align(size_t alignment) {
  if (!std::has_single_bit(alignment)) fail(__func__, "the alignment must be a power of two");
  host_alignment.store(std::max(alignment, host_alignment.load()));
}

int starpu_malloc(void** memory, size_t bytes) {
  return starpu_malloc_flags(memory, bytes, STARPU_MALLOC_PINNED);
}

int starpu_malloc_flags(void** memory, size_t bytes, int flags) {
  *memory = guarded(__func__, [&] { return allocate(0, bytes, flags); });
  return *memory != nullptr ? 0 : -ENOMEM;
}

int starpu_free(void* memory) {
  if (!guarded(__func__, [&] { return deallocate(memory); })) std::free(memory);
  return 0;
}

int starpu_free_flags(void* memory, size_t /*bytes*/, int /*flags*/) { return starpu_free(memory); }

int starpu_free_noflag(void* memory, size_t /*bytes*/) { return starpu_free(memory); }

int starpu_memory_pin(void* memory, size_t bytes) {
  return !has_cuda_gpus() || gpu::pin(memory, bytes) ? 0 : -1;
}

int starpu_memory_unpin(void* memory, size_t /*bytes*/) {
  return !has_cuda_gpus() || gpu::unpin(memory) ? 0 : -1;
}

uintptr_t starpu_malloc_on_node(unsigned node, size_t bytes) {
  return starpu_malloc_on_node_flags(node, bytes,
                                     node == 0 ? default_host_flags.load() : STARPU_MALLOC_COUNT);
}

uintptr_t starpu_malloc_on_node_flags(unsigned node, size_t bytes, int flags) {
  return reinterpret_cast<uintptr_t>(guarded(__func__, [&]() -> void* {
    session().workers.check_node(node);
    if (node > session().workers.gpus) return nullptr;  // Only Yoke puts data on the disk.
    if (current_loan == nullptr && !caller().is_kernel) return allocate(node, bytes, flags);
    void* const piece = current_loan != nullptr ? current_loan->take(node, bytes) : nullptr;
    // The task that needs the data has been admitted, so a limit must not refuse the rest.
    return piece != nullptr ? piece : allocate(node, bytes, flags | STARPU_MEMORY_OVERFLOW);
  }));
}

void starpu_free_on_node(unsigned /*node*/, uintptr_t memory, size_t /*bytes*/) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): StarPU's addresses are integers.
  guarded(__func__, [&] { deallocate(reinterpret_cast<void*>(memory)); });
}

void starpu_free_on_node_flags(unsigned node, uintptr_t memory, size_t bytes, int /*flags*/) {
  starpu_free_on_node(node, memory, bytes);
}

void starpu_malloc_on_node_set_default_flags(unsigned node, int flags) {
  if (node == 0) default_host_flags.store(flags);
}

starpu_ssize_t starpu_memory_get_total(unsigned node) {
  return guarded(__func__, [&] { return or_no_limit(session().port().memory_use(node).limit); });
}

starpu_ssize_t starpu_memory_get_available(unsigned node) {
  return guarded(__func__, [&] { return or_no_limit(room_on(node)); });
}

size_t starpu_memory_get_used(unsigned node) {
  return guarded(__func__, [&] {
    session().workers.check_node(node);
    return session().port().memory_use(node).used + allocations().counted_on(node);
  });
}
