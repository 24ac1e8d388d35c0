#include "drivers/opencl/library/context.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include <array>
#include <iterator>
#include <utility>

#include "drivers/opencl/library/signal_keeper.hpp"
#include "support/threads/fork.hpp"

namespace yoke::drivers::opencl {
namespace {

/// The address just past a buffer is still its own, as that of an empty part may be.
std::size_t addresses_for(std::size_t bytes) { return bytes + 1; }

}  // namespace

Context& Context::of(const FoundDevice& device) {
  struct Current {
    Mutex mutex;
    std::multimap<_cl_device_id*, std::unique_ptr<Context>> contexts YOKE_GUARDED_BY(mutex);
  };
  const ForkDelay delay;
  // Never destroyed, since a static runtime may still be running tasks at exit.
  static auto* const current = new Current;
  const Hold lock(current->mutex);
  for (const auto& [id, context] : current->contexts) {
    if (id == device.id && !context->fault().tripped()) return *context;
  }
  const SignalKeeper signals;
  return *current->contexts.emplace(device.id, std::unique_ptr<Context>(new Context(device)))
              ->second;
}

Context::Context(FoundDevice device) : device_(std::move(device)) {
  const std::array<std::intptr_t, 3> properties{
      kContextPlatform, reinterpret_cast<std::intptr_t>(device_.platform), 0};
  handle_ = create("clCreateContext", api().create_context, properties.data(), Count{1},
                   &device_.id, nullptr, nullptr);
  own_queue_ = make_queue();
  probe_ =
      create("clCreateBuffer", api().create_buffer, handle(), kReadWrite, std::size_t{1}, nullptr);
}

Owned<_cl_command_queue> Context::make_queue() const {
  return create("clCreateCommandQueue", api().create_queue, handle(), device_.id, kQueueProfiling);
}

Status Context::touch(_cl_mem* buffer) {
  const std::byte any{};
  _cl_event* event = nullptr;
  Status status = api().enqueue_write(own_queue_.get(), buffer, 1, 0, 1, &any, 0, nullptr, &event);
  if (status != kSuccess) return status;
  const Owned<_cl_event> write(event);
  // Even a blocking write may return once it has read its source, and then land on later data.
  status = api().finish(own_queue_.get());
  return status != kSuccess ? status : value_of<Status>(api().get_event_info, event, kEventStatus);
}

void* Context::allocate(std::size_t bytes) {
  {
    // Some drivers promise more than they have, and then page.
    const Hold lock(mutex_);
    if (bytes > device_.info.memory_bytes - std::min(allocated_bytes_, device_.info.memory_bytes))
      return nullptr;
  }
  Status status = kSuccess;
  Owned<_cl_mem> buffer(api().create_buffer(handle(), kReadWrite, bytes, nullptr, &status));
  // A driver takes the memory only at its first use, which is too late to evict other data.
  if (status == kSuccess) status = touch(buffer.get());
  if (status != kSuccess) {
    has_survived(status);
    return nullptr;
  }
  void* const address = ::mmap(nullptr, addresses_for(bytes), PROT_NONE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (address == MAP_FAILED) return nullptr;
  const Hold lock(mutex_);
  allocations_.emplace(static_cast<std::byte*>(address), Allocation{std::move(buffer), bytes});
  allocated_bytes_ += bytes;
  return address;
}

void Context::deallocate(void* address) {
  Hold lock(mutex_);
  const auto entry = allocations_.extract(static_cast<std::byte*>(address));
  allocated_bytes_ -= entry.mapped().bytes;
  lock.unlock();
  ::munmap(address, addresses_for(entry.mapped().bytes));
}

std::optional<Context::Place> Context::locate(const void* address) {
  const auto* const place = static_cast<const std::byte*>(address);
  const Hold lock(mutex_);
  const auto after = allocations_.upper_bound(place);
  if (after == allocations_.begin()) return std::nullopt;
  const auto& [start, allocation] = *std::prev(after);
  const auto offset = static_cast<std::size_t>(place - start);
  if (offset >= addresses_for(allocation.bytes)) return std::nullopt;
  return Place{{allocation.buffer.get(), offset}, allocation.bytes - offset};
}

bool Context::has_survived(Status error) {
  if (fault_.tripped()) return false;
  const Status status = touch(probe_.get());
  if (status != kSuccess) give_up(error != kSuccess ? error : status);
  return status == kSuccess;
}

void Context::give_up(Status error) {
  fault_.trip(fmt::format("OpenCL reports {} on {}", name_of(error), device_.info.model));
}

}  // namespace yoke::drivers::opencl
