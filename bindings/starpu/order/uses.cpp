#include "bindings/starpu/order/uses.hpp"

#include "bindings/starpu/data/copies.hpp"
#include "bindings/starpu/order/aliases.hpp"
#include "bindings/starpu/order/kernels.hpp"

namespace yoke::starpu {
namespace {

using detail::Access;
using detail::Origin;

Form form_of(const Interfaces& interfaces, unsigned node) {
  const starpu_data_interface_ops* const ops = &interfaces.ops();
  if (ops == &starpu_interface_void_ops) return Form::token;
  const bool is_array = ops == &starpu_interface_variable_ops ||
                        ops == &starpu_interface_vector_ops ||
                        ops == &starpu_interface_matrix_ops || ops == &starpu_interface_block_ops;
  return is_array && read_dense(ops->interfaceid, interfaces.on(node)).capacity == 0 ? Form::array
                                                                                     : Form::opaque;
}

std::shared_ptr<detail::Handle> add_plain(const Interfaces& interfaces, Origin origin) {
  if (interfaces.form() == Form::token) return session().port().add_token();
  const Dense& dense = interfaces.dense();
  const auto& [nx, ny, nz, nt] = dense.extents;
  const std::array arrays{
      detail::Array{{dense.data(), nx, ny, nz, dense.strides[1], dense.strides[2]},
                    dense.element_size,
                    dimensions_of(dense.id)}};
  return session().port().add_unclaimed({arrays}, origin);
}

bool has_value(Handle& handle) {
  const std::uint64_t now = handle.root->invalidations;
  if (handle.written_since != now && session().port().is_written(*handle.data))
    handle.written_since = now;
  return handle.written_since == now;
}

void give_value(Handle& handle) {
  runtime::Port& port = session().port();
  if (handle.reduction.init.codelet != nullptr && (!handle.root->has_value || !handle.was_cut)) {
    reach(handle, true);
    const std::array uses{detail::Use{handle.data.get(), Access::overwrite}};
    port.run({.detached = true}, reducer_of(handle, false).init, uses, {});
    handle.root->has_value = true;
    handle.root->only_initialised = &handle;
  } else if (handle.root->has_value) {
    // StarPU lets a whole be read once any part has been written.
    port.count_as_written(*handle.data);
  } else {
    refuse(
        "it reads data that has no value: that was registered with no home, or has been "
        "invalidated, so its next use must be STARPU_W");
  }
}

}  // namespace

detail::Use use_of(Handle& handle, int mode) {
  reach(handle, writes(mode));
  detail::Use use{handle.data.get(), Access::overwrite};
  if ((mode & STARPU_REDUX) != 0) {
    const bool is_empty = !has_value(handle) || handle.root->only_initialised == &handle;
    use = {use.handle, Access::reduce, &reducer_of(handle, is_empty)};
    if (!use.reducer->combine)
      refuse("STARPU_REDUX needs a codelet that combines, and the data has none");
  } else if ((mode & STARPU_R) != 0) {
    if (!has_value(handle)) give_value(handle);
    use.access = writes(mode) ? Access::modify : Access::read;
  }
  // A commuting task cannot be the first to write.
  if (writes(mode) && (mode & STARPU_COMMUTE) != 0 && use.reducer == nullptr && has_value(handle))
    use.access = Access::commute;
  if (writes(mode)) {
    handle.root->has_value = true;
    handle.root->only_initialised = nullptr;
  }
  return use;
}

std::shared_ptr<detail::Handle> scratch_like(const Handle& handle) {
  const Interfaces& interfaces = *handle.interfaces;
  if (interfaces.form() != Form::opaque) return add_plain(interfaces, Origin::scratch);
  return session().port().add(interfaces.twin(), nullptr, Origin::scratch);
}

void invalidate(Handle& handle) {
  reach(handle, true);
  session().port().discard(*handle.data);
  ++handle.root->invalidations;
  if (handle.root == &handle) handle.has_value = false;
}

void attach(Handle& handle, int home_node) {
  Interfaces& interfaces = *handle.interfaces;
  const starpu_data_interface_ops& ops = interfaces.ops();
  const Form form = form_of(interfaces, std::max(home_node, 0));
  handle.is_borrowed = home_node >= 0 && form != Form::token;
  if (form != Form::opaque) {
    interfaces.settle(form, home_node, 0);
    handle.dimensions = dimensions_of(ops.interfaceid);
    const Origin home = home_node == 0 ? Origin::host : Origin::device;
    handle.data = add_plain(interfaces, home_node < 0 ? Origin::runtime : home);
    return;
  }
  if (home_node > 0) refuse("data of interface {} cannot have its home on a GPU", name_of(ops));
  const auto size = ops.get_alloc_size != nullptr ? ops.get_alloc_size : ops.get_size;
  // Yoke never copies data of no bytes, but this may grow, or have a size that is unknown.
  const std::size_t bytes = size != nullptr ? size(handle.name()) : 1;
  interfaces.settle(form, home_node, bytes == 0 && ops.copy_methods != nullptr ? 1 : bytes);
  void* home = nullptr;
  if (home_node == 0) {
    // Yoke only asks whether this address is pinned.
    home = ops.to_pointer != nullptr ? ops.to_pointer(interfaces.on(0), 0) : nullptr;
    if (home == nullptr) home = interfaces.on(0);
  }
  handle.data = session().port().add(handle.interfaces, home);
}

}  // namespace yoke::starpu
