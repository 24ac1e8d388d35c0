#include "runtime/mpi/lookahead.hpp"

#include <algorithm>

namespace yoke::mpi::detail {

// A guard could make the wait endless.
bool Lookahead::applies_to(const Shape& shape) const {
  return shape.bytes() >= tuning::kSmallestCountedBuffer && !station_.port->any_guard();
}

std::shared_ptr<Handle> Lookahead::make(const Shape& shape, std::size_t held) {
  std::shared_ptr<Handle> buffer = station_.create(shape);
  if (!applies_to(shape)) return buffer;
  runtime::Port& port = *station_.port;
  const std::size_t workers = port.cpus() + port.gpus();
  budget_ = std::max(
      {budget_, tuning::kBufferDepth * held, tuning::kBufferDepth * workers * shape.bytes()});
  for (; retired_bytes_ > budget_; retired_.pop_front()) {
    gate_ = retired_.front().all_free;
    retired_bytes_ -= retired_.front().bytes;
  }
  if (gate_.slot != nullptr) port.mark(*buffer, gate_);
  return buffer;
}

runtime::Port::Mark Lookahead::retire(Handle& buffer, const Shape& shape) {
  runtime::Port& port = *station_.port;
  const runtime::Port::Mark free = port.mark(buffer);
  if (applies_to(shape)) {
    if (!chain_) chain_ = port.create<Token>();
    retired_.push_back({port.mark(*yoke::detail::DataAccess::handle(chain_), free), shape.bytes()});
    retired_bytes_ += shape.bytes();
  }
  return free;
}

}  // namespace yoke::mpi::detail
