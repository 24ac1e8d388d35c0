#include "bindings/starpu/data/interfaces.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>
#include <utility>

#include "bindings/starpu/base/misuse.hpp"
#include "bindings/starpu/base/session.hpp"
#include "bindings/starpu/data/copies.hpp"
#include "bindings/starpu/data/memory.hpp"
#include "runtime/data/buffers/data_layout.hpp"

namespace yoke::starpu {
namespace {

Dense located(Dense dense, const detail::Buffer& buffer) {
  dense.address = reinterpret_cast<std::uintptr_t>(buffer.data);
  // Yoke may give any stride to a dimension that has one element.
  dense.strides[1] = std::max(buffer.ldy, dense.extents[0]);
  dense.strides[2] = buffer.ldz;
  return dense;
}

}  // namespace

Interfaces::Interfaces(starpu_data_interface_ops& ops)
    : ops_(ops),
      stride_(ops.interface_size / sizeof(std::max_align_t) + 1),
      structures_(stride_ * (kUnused + 1)) {
  if (ops.register_data_handle == nullptr)
    refuse("interface {} has no register_data_handle", name_of(ops));
  std::memset(structures_.data(), 0, structures_.size() * sizeof(std::max_align_t));
  for (unsigned node = 0; node < STARPU_MAXNODES && ops.init != nullptr; ++node) ops.init(on(node));
}

bool Interfaces::can_reach_opencl() const {
  return form_ != Form::opaque || starpu::can_reach_opencl(ops_);
}

void Interfaces::settle(Form form, int home_node, std::size_t bytes) {
  form_ = form;
  home_node_ = home_node;
  bytes_ = bytes;
  if (form == Form::array) dense_ = read_dense(ops_.interfaceid, on(std::max(home_node, 0)));
  std::memcpy(on(kUnused), on(home_node == 0 ? 1 : 0), ops_.interface_size);
}

void* Interfaces::describe(unsigned node, const detail::Buffer*& buffers,
                           DenseInterface& room) const {
  const detail::Buffer& first = *buffers++;
  if (form_ == Form::token) return on(node);
  if (form_ == Form::array) {
    write_dense(located(dense_, first), &room);
    return &room;
  }
  // The copy may be a twin's.
  const auto& owner = static_cast<const Interfaces&>(DataInterface::in(*buffers++));
  owner.move_in(node, first.data);
  const Hold lock(owner.mutex_);
  return owner.lay_out(node, first.data);
}

void Interfaces::note_on_host(const detail::Buffer* buffers) const {
  if (form_ == Form::token || home_node_ == 0) return;
  const Hold lock(mutex_);
  if (form_ == Form::opaque) {
    lay_out(0, buffers->data);
  } else if (std::exchange(blocks_[0], buffers->data) != buffers->data) {
    DenseInterface moved{};
    std::memcpy(&moved, on(0), ops_.interface_size);
    write_dense(located(dense_, *buffers), &moved);
    // The program may be reading the fields that stay the same.
    const std::lock_guard relocating(relocation_mutex());
    auto* kept = static_cast<std::byte*>(on(0));
    for (const std::byte fresh : std::as_bytes(std::span(&moved, 1)).first(ops_.interface_size)) {
      if (*kept != fresh) *kept = fresh;
      ++kept;
    }
  }
}

bool Interfaces::is_allocated_on(unsigned node) const {
  const Hold lock(mutex_);
  return static_cast<int>(node) == home_node_ || blocks_[node].has_value();
}

void Interfaces::move_in(unsigned node, const void* block) const {
  if (session().workers.is_opencl(node)) take_block(block, bytes_, shared_from_this());
}

void Interfaces::note_new_block(unsigned node) const noexcept { is_stale_[node].store(true); }

// A handle's own data is retired as the program unregisters it.
void Interfaces::end() const {
  if (is_twin_) retire();
}

void Interfaces::leave(const void* block) const {
  const Hold lock(mutex_);
  for (unsigned node = 0; node < STARPU_MAXNODES; ++node) {
    if (blocks_[node] == block) free_on(node);
  }
}

void* Interfaces::lay_out(unsigned node, void* block) const {
  if (static_cast<int>(node) == home_node_) return on(node);
  if (!is_stale_[node].exchange(false) && blocks_[node] == block) return on(node);
  if (ops_.allocate_data_on_node == nullptr) {
    refuse("interface {} has no allocate_data_on_node, but its data is needed on node {}",
           name_of(ops_), node);
  }
  free_on(node);
  const BlockLoan loan(node, block, runtime::aligned_size(bytes_));
  if (ops_.allocate_data_on_node(on(node), node) < 0) {
    refuse("interface {} could not allocate its data on node {}", name_of(ops_), node);
  }
  blocks_[node] = block;
  return on(node);
}

void Interfaces::free_on(unsigned node) const {
  const std::optional<void*> block = std::exchange(blocks_[node], std::nullopt);
  if (!block || form_ != Form::opaque) return;
  const BlockReturn pieces(node, *block, runtime::aligned_size(bytes_));
  if (ops_.free_data_on_node != nullptr) ops_.free_data_on_node(on(node), node);
}

bool Interfaces::stop_copies() const {
  const Hold lock(mutex_);
  is_retired_ = true;
  return has_begun_host_copy_;
}

// NOLINTNEXTLINE(misc-no-recursion): a twin's twins are few.
void Interfaces::retire() const {
  Hold lock(mutex_);
  is_retired_ = true;
  for (unsigned node = 0; node < STARPU_MAXNODES; ++node) free_on(node);
  const auto twins = std::exchange(twins_, {});
  lock.unlock();
  for (const auto& entry : twins) {
    if (const auto twin = entry.lock()) twin->retire();
  }
}

void Interfaces::copy(Place from, Place to, Gpu* gpu) const {
  move_in(from.node, from.address);
  move_in(to.node, to.address);
  const Hold lock(mutex_);
  if (is_retired_) return;  // Nobody wants the contents any more.
  const bool may_go_on_using_host = gpu != nullptr && (from.node == 0 || to.node == 0);
  has_begun_host_copy_ = has_begun_host_copy_ || may_go_on_using_host;
  const BlockLoan for_growth;  // The method reallocates its target if the data has grown.
  copy_by_methods(ops_, {lay_out(from.node, from.address), from.node},
                  {lay_out(to.node, to.address), to.node}, gpu);
  // A twin may be retired with its handle at any time, and not all its memory need be in its block.
  if (is_twin_ && may_go_on_using_host) wait_for_copy(from.node, to.node, *gpu);
}

std::shared_ptr<const runtime::DataInterface> Interfaces::twin() const {
  const auto twin = std::make_shared<Interfaces>(ops_);
  for (unsigned node = 0; node < STARPU_MAXNODES; ++node) {
    std::memcpy(twin->on(node), on(kUnused), ops_.interface_size);
  }
  twin->settle(form_, -1, bytes_);
  twin->is_twin_ = true;
  const Hold lock(mutex_);
  if (std::has_single_bit(twins_.size())) {
    std::erase_if(twins_, [](const auto& other) { return other.expired(); });
  }
  twins_.push_back(twin);
  return twin;
}

}  // namespace yoke::starpu
