// How a Datum turns the pieces that a buffer lacks into copies.
#include <algorithm>
#include <cstddef>
#include <iterator>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "runtime/data/datum.hpp"

namespace yoke::runtime {

/// Pieces that can travel as one operation, since they take the same link into the same buffer.
struct Datum::Shipment {
  Replica* target = nullptr;
  Node from = kHost;
  drivers::Link link = drivers::Link::pinned;
  std::vector<std::pair<const Pieces::Entry*, Replica*>> pieces{};  ///< Each with its source.
};

detail::Buffer Datum::view_on(Node node, const Box& box) {
  detail::Buffer view = buffer_on(node, 0);
  const auto [x, y, z] = box.seen_from(box_).begin;
  const auto [nx, ny, nz] = box.extents();
  const std::size_t offset = (x + y * view.ldy + z * view.ldz) * layout_.array(0).element_size;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): in a simulation the address may be null.
  view.data = reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(view.data) + offset);
  return {view.data, nx, ny, nz, view.ldy, view.ldz};
}

const Piece::Holder* Datum::nearest_holder(const Piece& piece, Node target) const {
  const auto nearest =
      std::ranges::min_element(piece.holders, {}, [&](const Piece::Holder& holder) {
        const Node source = holder.replica->node;
        return std::tuple(routes_.distance(source, target), !holder.ready.passed(), source);
      });
  return nearest != piece.holders.end() ? &*nearest : nullptr;
}

Datum::Progress Datum::fetch(Site target, bool host_observes, bool spares_claimed,
                             const Mover* mover) {
  const Replica& replica = replica_on(target);
  const auto is_wanted = [&](const Piece& piece) { return !spares_claimed || !piece.is_claimed; };
  // A piece with no holder is unwritten or lost, and there is nothing to fetch.
  const auto is_missing = [&](const Piece& piece) {
    return !piece.holders.empty() && piece.find(replica) == nullptr && is_wanted(piece);
  };
  Progress progress;
  if (std::ranges::any_of(pieces(), [&](const auto& entry) { return is_missing(*entry.piece); })) {
    progress = copy_toward(
        target,
        [&](const Piece& piece) {
          return is_missing(piece) ? nearest_holder(piece, target.node) : nullptr;
        },
        mover);
  }
  if (!host_observes) return progress;
  for (const Pieces::Entry& entry : pieces_) {
    const Piece::Holder* const holder = entry->find(replica);
    if (holder != nullptr && !holder->ready.passed() && is_wanted(*entry.piece)) {
      keep_first(progress.obstacle, Obstacle::behind(holder->ready));
    }
  }
  return progress;
}

Datum::Progress Datum::copy_toward(Site site, const PickSource& pick, const Mover* mover) {
  const Node target = site.node;
  Progress progress;
  Shipment shipment;
  for (const Pieces::Entry& entry : pieces()) {
    const Piece::Holder* const holder = pick(*entry.piece);
    if (holder == nullptr) continue;
    if (!holder->ready.passed()) {
      keep_first(progress.obstacle, Obstacle::behind(holder->ready));
      continue;
    }
    // Two GPUs that are not peers meet at the host. Two host buffers, which only data whose home is
    // a GPU can have, meet at that home.
    Replica& source = *holder->replica;
    Node next = target;
    if (!routes_.is_direct(source.node, target)) next = target == kHost ? home_.node : kHost;
    const Node copier = next == kHost ? source.node : next;
    if (mover == nullptr || mover->node() != copier) {
      keep_first(progress.obstacle, Obstacle{copier, std::nullopt});
      continue;
    }
    Replica& to = replica_on(next == target ? site : next);
    drivers::Link link = drivers::Link::peer;
    if (source.node == kHost || next == kHost)
      link = (next == kHost ? to : source).owner->host_link();
    if (shipment.target == nullptr) shipment = {&to, source.node, link};
    if (shipment.target == &to && shipment.from == source.node && shipment.link == link) {
      shipment.pieces.emplace_back(&entry, &source);
    } else {
      progress.has_more = true;
    }
  }
  if (shipment.target == nullptr) return progress;
  const Fence end = shipment.target->node == kHost ? mover->next_download : mover->next_upload;
  progress.copy = start_copy(shipment, end);
  if (shipment.target->node != target) keep_first(progress.obstacle, Obstacle::behind(end));
  return progress;
}

CopyOrder Datum::start_copy(const Shipment& shipment, Fence end) {
  Replica& target = *shipment.target;
  CopyOrder order{{}, 0, end.stream(), shipment.from, target.node, shipment.link};
  const auto add_transfer = [&](const detail::Buffer& from, const detail::Buffer& to,
                                std::size_t array) {
    order.transfers.push_back(drivers::plan_transfer(from, to, layout_.array(array).element_size));
    order.bytes += order.transfers.back().bytes();
  };
  // This part may throw, as it allocates on the host, so it changes nothing.
  if (const Replica& first = *shipment.pieces.front().second;
      pieces_.size() == 1 && first.owner->box_ == box_ && target.owner->box_ == box_) {
    for (std::size_t i = 0; i < layout_.arrays(); ++i) {
      add_transfer(first.owner->buffer_on(first.node, i), target.owner->buffer_on(target.node, i),
                   i);
    }
  } else {
    std::vector<std::pair<Replica*, std::vector<Box>>> by_source;
    std::unordered_map<const Replica*, std::size_t> positions;
    for (const auto& [entry, source] : shipment.pieces) {
      const auto [position, is_new] = positions.try_emplace(source, by_source.size());
      if (is_new) by_source.emplace_back(source, 0);
      std::ranges::copy(boxes_of(*entry), std::back_inserter(by_source[position->second].second));
    }
    for (auto& [source, boxes] : by_source) {
      coalesce(boxes);
      for (const Box& box : boxes) {
        add_transfer(source->owner->view_on(source->node, box),
                     target.owner->view_on(target.node, box), 0);
      }
    }
  }

  for (const auto& [entry, source] : shipment.pieces) {
    (*entry)->holders.push_back({&target, end});
    add_latest((*entry)->users, end);
    note_use(*source, end);
  }
  note_use(target, end);
  if (shipment.from == target.node) root_.places_[target.node].copied_within += order.bytes;
  streak_ = 0;
  return order;
}

void Datum::cancel_copy(Fence end) {
  const Hold lock(validity_->lock);
  for (const Pieces::Entry& piece : pieces()) {
    std::erase_if(piece->holders, [&](const Piece::Holder& holder) { return holder.ready == end; });
  }
  ++validity_->invalidations;
}

std::vector<Box> Datum::boxes_where(const std::function<bool(const Piece&)>& chosen) {
  std::vector<Box> boxes;
  const Hold lock(validity_->lock);
  for (const Pieces::Entry& entry : pieces()) {
    if (chosen(*entry.piece)) std::ranges::copy(boxes_of(entry), std::back_inserter(boxes));
  }
  coalesce(boxes);
  return boxes;
}

std::vector<Box> Datum::coming_by(Fence end) {
  return boxes_where([&](const Piece& piece) {
    return std::ranges::count(piece.holders, end, &Piece::Holder::ready) > 0;
  });
}

std::vector<Box> Datum::last_written_by(std::uint64_t id) {
  return boxes_where([&](const Piece& piece) { return piece.last_writer == id; });
}

}  // namespace yoke::runtime
