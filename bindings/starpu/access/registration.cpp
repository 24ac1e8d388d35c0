// A handle's life, from its registration to its end.
#include "bindings/starpu/access/registration.hpp"

#include <algorithm>

#include "bindings/starpu/access/acquire.hpp"
#include "bindings/starpu/order/gate.hpp"
#include "bindings/starpu/order/uses.hpp"

namespace yoke::starpu {
namespace {

std::atomic<bool> orders_by_default{true};

void refuse_if_cut(const Handle& handle) {
  if (handle.plan != nullptr) refuse("the handle is a part, which ends with its partition or plan");
  if (handle.partition) refuse("the data is still partitioned: call starpu_data_unpartition first");
  if (!std::ranges::all_of(handle.plans, &Plan::is_dropped)) {
    refuse("the data still has a partition plan: call starpu_data_partition_clean first");
  }
}

/// Destroys it without bringing its value home, and then calls `done`.
void destroy_when_settled(Handle& handle, const std::function<void()>& done) {
  const auto finish = [&handle, done] {
    destroy(handle);
    done();
  };
  const bool has_gpus = session().workers.gpus > 0;
  // A reduction's steps may still need copies.
  const bool needs_turn = handle.was_reduced ||
                          (handle.is_borrowed && (has_gpus || handle.has_aliases)) ||
                          handle.interfaces->stop_copies();
  const OrderLock lock;
  invalidate(handle);
  if (!needs_turn) {
    OrderLock::afterwards(finish);
    return;
  }
  // A turn comes after the steps of reductions, and after any copy to or from the host that has
  // begun.
  handle.when_unused = finish;
  acquire(handle, STARPU_W, false, [&handle] { release(handle); });
}

void unregister_and_wait(const char* call, starpu_data_handle_t name, bool brings_home) {
  std::atomic<bool> is_done{false};
  const auto note_done = [&] {
    is_done.store(true);
    session().progress.notify();
  };
  Handle* const kept = with_handle(call, name, [&](Handle& handle) -> Handle* {
    require_may_wait();
    refuse_if_cut(handle);
    if (brings_home && handle.is_borrowed) {
      withdraw(handle, note_done);
      return &handle;
    }
    withdraw(handle, [&] { destroy_when_settled(handle, note_done); });
    return nullptr;
  });
  guarded(call, [&] {
    session().wait_until([&] { return is_done.load(); });
    if (kept == nullptr) return;
    kept->data.reset();  // This waits until the value is home.
    session().port().throw_failure();
    destroy(*kept);
  });
}

}  // namespace

std::unique_ptr<Handle> make_handle(starpu_data_interface_ops& ops, int home_node,
                                    void* interface) {
  starpu_data_register_ops(&ops);
  auto handle = std::make_unique<Handle>(ops);
  handle->home_node = home_node;
  handle->is_ordered = orders_by_default.load();
  ops.register_data_handle(handle->name(), home_node, interface);
  return handle;
}

Handle& publish(std::unique_ptr<Handle> handle) {
  session().has_been_used.store(true, std::memory_order_relaxed);
  registered_handles().insert(handle.get());
  return *handle.release();
}

void withdraw(Handle& handle, std::function<void()> then) {
  if (std::exchange(handle.is_withdrawn, true)) refuse("the data has been unregistered already");
  handle.when_unused = [&handle, then = std::move(then)] {
    {
      const OrderLock lock;
      registered_handles().erase(&handle);
    }
    guarded("starpu_data_unregister", then);
  };
  OrderLock::afterwards([&handle] { handle.remove_user(); });
}

void destroy(Handle& handle) {
  const std::unique_ptr<Handle> owned(&handle);
  handle.interfaces->retire();  // First, since its methods may read the data's block.
  runtime::Port::drop_without_waiting(std::move(handle.data));
  if (const auto unregister = handle.interfaces->ops().unregister_data_handle)
    unregister(handle.name());
}

void abandon_all_data() {
  // The program still has these handles, and may ask for their sizes.
  static auto* const abandoned = new std::vector<Handle*>;
  const OrderLock lock;
  for (Handle* handle : std::exchange(registered_handles(), {})) {
    abandoned->push_back(handle);
    for (const Handle::Grant& grant : std::exchange(handle->grants, {})) {
      OrderLock::afterwards([event = grant.event] { event.complete(); });
    }
    // A task that can never run may still name the handle, so only its data goes.
    if (!handle->data) continue;
    session().port().discard(*handle->data);
    OrderLock::afterwards([handle] {
      if (handle->users.load() == 1 && handle->plan == nullptr) {
        runtime::Port::drop_without_waiting(std::move(handle->data));
      }
    });
  }
}

}  // namespace yoke::starpu

using namespace yoke::starpu;

int starpu_data_interface_get_next_id() {
  static std::atomic<int> next{STARPU_MAX_INTERFACE_ID};
  return next++;
}

void starpu_data_register_ops(starpu_data_interface_ops* ops) {
  const OrderLock lock;
  if (ops->interfaceid == STARPU_UNKNOWN_INTERFACE_ID) {
    ops->interfaceid = static_cast<starpu_data_interface_id>(starpu_data_interface_get_next_id());
  }
}

void starpu_data_register(starpu_data_handle_t* handle, int home_node, void* data_interface,
                          starpu_data_interface_ops* ops) {
  *handle = guarded("registering data", [&] {
    session().port().refuse_inherited();
    if (home_node != -1) session().workers.check_node(home_node);
    if (home_node > static_cast<int>(session().workers.gpus))
      refuse("data cannot have its home on a disk");
    if (home_node > 0 && session().workers.is_opencl(home_node))
      refuse("data cannot have its home on an OpenCL device");
    std::unique_ptr<Handle> made = make_handle(*ops, home_node, data_interface);
    attach(*made, home_node);
    made->has_value = home_node >= 0;
    const OrderLock lock;
    return publish(std::move(made)).name();
  });
}

void starpu_data_register_same(starpu_data_handle_t* handle, starpu_data_handle_t like) {
  const Interfaces& interfaces = *unchecked(like).interfaces;
  starpu_data_register(handle, -1, interfaces.on(0), &interfaces.ops());
}

void starpu_data_unregister(starpu_data_handle_t handle) {
  unregister_and_wait(__func__, handle, true);
}

void starpu_data_unregister_no_coherency(starpu_data_handle_t handle) {
  unregister_and_wait(__func__, handle, false);
}

void starpu_data_unregister_submit(starpu_data_handle_t handle) {
  with_handle(__func__, handle, [](Handle& own) {
    refuse_if_cut(own);
    withdraw(own, [&own] {
      session().add_pending();
      destroy_when_settled(own, [] { session().remove_pending(); });
    });
  });
}

void starpu_data_invalidate_submit(starpu_data_handle_t handle) {
  with_handle(__func__, handle,
              [](Handle& own) { in_order({&own, STARPU_W}, [&own] { invalidate(own); }); });
}

void starpu_data_invalidate(starpu_data_handle_t handle) {
  starpu_data_invalidate_submit(handle);
  guarded(__func__, [&] { wait_for_turn(unchecked(handle), STARPU_W); });
  starpu_data_invalidate_submit(handle);
}

void starpu_data_deinitialize(starpu_data_handle_t handle) { starpu_data_invalidate(handle); }

void starpu_data_deinitialize_submit(starpu_data_handle_t handle) {
  starpu_data_invalidate_submit(handle);
}

void starpu_data_set_default_sequential_consistency_flag(unsigned flag) {
  orders_by_default.store(flag != 0);
}

unsigned starpu_data_get_default_sequential_consistency_flag() {
  return orders_by_default.load() ? 1 : 0;
}
