#include "runtime/memory/host/copy_pins.hpp"

namespace yoke::runtime {

void CopyPins::hold(const Handle& handle, const CopyOrder& order, Fence end) {
  if (order.from != kHost && order.to != kHost) return;
  release_ended();
  const bool is_download = order.to == kHost;
  const bool keeps_bytes = !is_download || handle.datum.layout().interface() != nullptr;
  std::vector<Pager::Range> ranges;
  for (const drivers::Transfer& transfer : order.transfers) {
    if (transfer.bytes() == 0) continue;
    const auto& [data, row_pitch, plane_pitch] = is_download ? transfer.to : transfer.from;
    const detail::Array bytes{
        {data, transfer.row_bytes, transfer.rows, transfer.planes, row_pitch, plane_pitch}, 1};
    ranges.push_back({ByteRuns(bytes), {keeps_bytes, is_download}, &handle});
  }
  Pager::Pin pin = pager_.pin(ranges, Pager::Holder::copy);
  if (!pin) return;
  const std::size_t bytes = std::max(order.bytes, page_bytes());
  held_[is_download ? 1 : 0].push_back({end, bytes, std::move(pin)});
  bytes_ += bytes;
}

void CopyPins::release_ended() {
  for (std::deque<Held>& held : held_) {
    for (; !held.empty() && held.front().end.passed(); held.pop_front())
      bytes_ -= held.front().bytes;
  }
}

Fence CopyPins::backlog() const {
  if (static_cast<double>(bytes_) <
      tuning::kHostShareOfCopies * static_cast<double>(pager_.budget()))
    return {};
  return (held_[0].size() > held_[1].size() ? held_[0] : held_[1]).front().end;
}

}  // namespace yoke::runtime
