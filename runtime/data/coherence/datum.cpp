// A Datum as tasks see it. Its copies are in datum_copies.cpp, and its eviction in
// datum_eviction.cpp.
#include "runtime/data/coherence/datum.hpp"

#include <algorithm>
#include <utility>

#include "runtime/platform/tuning.hpp"

namespace yoke::runtime {
namespace {

Box box_of_whole(const DataLayout& layout) {
  return {{}, layout.bytes() > 0 ? layout.extents() : Index3{1, 1, 1}};
}

}  // namespace

Datum::Datum(DataLayout layout, const Home& home, const Routes& routes)
    : home_(home),
      storage_(home.borrowed && home.node == kHost ? nullptr : &own_storage_),
      layout_(std::move(layout)),
      own_storage_(layout_.footprint(), home_.host_memory, home_.spares),
      routes_(routes),
      root_(*this),
      box_(box_of_whole(layout_)),
      places_(routes.nodes() > 1 ? routes.nodes() : 0),
      validity_(places_.empty()
                    ? nullptr
                    : std::make_shared<Validity>(box_, home.borrowed && layout_.bytes() > 0
                                                           ? &places_[home.node].replica
                                                           : nullptr)) {
  for (Node node = 0; node < places_.size(); ++node) {
    places_[node].replica = {.owner = this, .node = node, .may_hold = node == home.node};
  }
}

Datum::Datum(Datum& outer, const Box& cell)
    : home_(outer.home_),
      storage_(home_.node == kHost ? outer.storage_ : &own_storage_),
      layout_(cell == outer.box_.seen_from(outer.box_) ? outer.layout_ : outer.layout_.part(cell)),
      own_storage_(layout_.footprint(), home_.host_memory),
      routes_(outer.routes_),
      root_(outer.root_),
      box_(cell.placed_in(outer.box_)),
      places_(outer.places_.size()),
      validity_(outer.validity_) {
  for (Node node = 0; node < places_.size(); ++node) places_[node].replica = {this, node};
}

Datum::~Datum() {
  if (layout_.interface() != nullptr && storage_ == &own_storage_) layout_.interface()->end();
  if (pieces_.size() == 0) return;
  validity_->note_dropped();
  for (const Place& place : places_) {
    if (!place.seal) continue;
    const Hold lock(validity_->lock);
    place.seal->is_broken = true;
  }
}

std::byte* Datum::allocate_unsized_on_host(std::size_t footprint) {
  own_storage_.resize(footprint);
  return own_storage_.data();
}

void Datum::set_size(DataLayout layout, Node node) {
  if (node != kHost) own_storage_.resize(layout.footprint());
  layout_ = std::move(layout);
  box_ = box_of_whole(layout_);
  if (validity_ == nullptr) return;
  const Hold lock(validity_->lock);
  validity_->resize(box_, layout_.bytes() > 0 ? &places_[node].replica : nullptr);
}

std::byte* Datum::allocate_host_buffer() {
  if (layout_.is_unsized()) return nullptr;
  const auto locate = [&](std::byte* base) {
    return detail::Array{buffer_at(kHost, 0, base), layout_.array(0).element_size};
  };
  const bool takes_all = storage_ == &own_storage_ || box_ == root_.box_;
  std::byte* const buffer = takes_all ? storage_->data() : storage_->data_for(locate);
  if (home_.pins_at_once) {
    expect_fill_on_host();
    pin_on_host();
  }
  host_buffer_.store(buffer, std::memory_order_release);
  return buffer;
}

void Datum::allocate_on_host() { host_buffer(); }

void Datum::expect_fill_on_host() {
  if (storage_ == &own_storage_) storage_->expect_fill();
}

void Datum::pin_on_host() {
  if (storage_ != nullptr) storage_->expect_spill(layout_.bytes());
}

void Datum::attach(Node node, void* buffer) {
  const Hold lock(validity_->lock);
  places_[node].replica.data = static_cast<std::byte*>(buffer);
  if (layout_.interface() != nullptr) layout_.interface()->note_new_block(node);
}

template <class Visitor>
void Datum::for_each_conflict(Need need, const Visitor& visit) {
  for (const auto& piece : overlapping_pieces()) {
    if (!piece->written.passed()) visit(piece->written);
    if (!need.writes) continue;
    for (const Fence user : piece->users) {
      if (!user.passed()) visit(user);
    }
  }
  if (need.writes) validity_->for_each_wide_read(box_, visit);
}

/// A conflicting fence of another GPU. Those of the `observer` are awaited on its own streams.
std::optional<Obstacle> Datum::foreign_conflict(Node observer, Need need) {
  std::optional<Obstacle> first;
  for_each_conflict(need, [&](Fence fence) {
    if (fence.node() != observer) keep_first(first, Obstacle::behind(fence));
  });
  return first;
}

void Datum::list_fences(Site site, Need need, std::vector<Fence>& fences) {
  const auto first = static_cast<std::ptrdiff_t>(fences.size());
  const auto add = [&](Fence fence) {
    const auto same =
        std::ranges::find(fences.begin() + first, fences.end(), fence.timeline, &Fence::timeline);
    if (same == fences.end()) {
      fences.push_back(fence);
    } else {
      same->ticket = std::max(same->ticket, fence.ticket);
    }
  };
  for_each_conflict(need, add);
  const Replica& replica = replica_on(site);
  for (const auto& piece : overlapping_pieces()) {
    const Piece::Holder* const holder = piece->find(replica);
    if (holder != nullptr && !holder->ready.passed()) add(holder->ready);
  }
}

void Datum::local_fences(Site site, Need need, std::vector<Fence>& fences) {
  const Hold lock(validity_->lock);
  const Seal* const seal = seal_for(site, need);
  if (seal == nullptr) {
    list_fences(site, need, fences);
    return;
  }
  for (const Fence fence : seal->after) {
    if (!fence.passed()) fences.push_back(fence);
  }
}

Datum::Progress Datum::step_toward(Site target, Node observer, Need need, const Mover* mover) {
  const Hold lock(validity_->lock);
  if (target.in_whole) root_.places_[target.node].has_views = true;
  if (target.node == observer && seal_for(target, need) != nullptr) return {};
  if (need.reads && !validity_->is_current(pieces_)) {
    if (Progress progress = clear_crossings(mover); progress.obstacle) return progress;
  }
  if (need.writes && !need.reads) invalidate();
  if (need.writes && observer != kHost) {
    for (const auto& piece : pieces()) piece->is_claimed = true;
  }
  if (auto obstacle = foreign_conflict(observer, {})) return {obstacle, std::nullopt};
  Progress progress =
      need.reads ? fetch(pieces(), target, observer == kHost, false, mover) : Progress();
  if (progress.obstacle || progress.has_more) return progress;
  if (need.writes) {
    progress.obstacle = foreign_conflict(observer, need);
  } else if (need.reads && target.node == observer && pieces_.are_many()) {
    const auto seal = std::make_shared<Seal>(Seal{&replica_on(target)});
    list_fences(target, need, seal->after);
    for (const auto& piece : pieces_) {
      std::erase_if(piece->seals, [](const auto& other) { return other->is_broken; });
      piece->seals.push_back(seal);
    }
    if (const auto old = std::exchange(places_[target.node].seal, seal)) old->is_broken = true;
  }
  return progress;
}

// It cuts no piece. The rest of one that reaches beyond the box has no writer either, and may as
// well come home too.
Datum::Progress Datum::flush(Need need, const Mover* mover) {
  const Hold lock(validity_->lock);
  Progress progress =
      need.reads ? fetch(overlapping_pieces(), home_.node, true, true, mover) : Progress();
  if (progress.obstacle || progress.has_more || !need.writes) return progress;
  // A kernel that is still running is a pending task's, and keeps its buffer whatever this says.
  for_each_conflict(need, [&](Fence fence) {
    if (fence.stream() >= drivers::kComputeStreams)
      keep_first(progress.obstacle, Obstacle::behind(fence));
  });
  if (progress.obstacle) return progress;
  const Replica& home = replica_on(home_.node);
  for (const auto& piece : overlapping_pieces()) {
    if (piece->is_claimed || piece->find(home) == nullptr) continue;
    piece->remove_holders([&](const Piece::Holder& holder) { return holder.replica != &home; });
  }
  return progress;
}

void Datum::abandon_flush(const OnLoss& on_loss) {
  const Hold lock(validity_->lock);
  for (const auto& piece : pieces()) {
    if (piece->is_claimed || piece->holders.empty() ||
        piece->find(replica_on(home_.node)) != nullptr)
      continue;
    on_loss(piece->box);
  }
}

void Datum::commit(Site site, Need need, std::uint64_t id, bool flexible, Fence end) {
  const Node node = site.node;
  const Hold lock(validity_->lock);
  streak_ = flexible ? std::min(streak_ + 1, tuning::kLongestStreak) : 0;
  // Cancelled tasks never come here, so the newest one settles the count.
  const unsigned submitted = uses_submitted_.load(std::memory_order_relaxed);
  const bool is_newest = id >= newest_user_.load(std::memory_order_relaxed);
  uses_made_ = is_newest || uses_made_ == submitted ? submitted : uses_made_ + 1;
  if (node == kHost) written_back_ = write_back_wasted_ = false;

  Replica& replica = replica_on(site);
  note_use(replica, end);
  if (replica.owner != this) add_latest(kernels_in_whole_, end);
  if (!need.writes) {
    if (node == kHost) return;
    if (pieces_.are_many()) {
      validity_->add_wide_read(box_, end);
    } else {
      for (const auto& piece : pieces()) add_latest(piece->users, end);
    }
    return;
  }
  if (is_handed_back_.load(std::memory_order_relaxed)) {
    is_handed_back_.store(false, std::memory_order_relaxed);
    written_back_ = write_back_wasted_ = false;
  }
  write_back_wasted_ = write_back_wasted_ || written_back_;
  last_writer_ = id;
  invalidate();
  for (const auto& piece : pieces_) {
    if (layout_.bytes() > 0) piece->add_holder(replica, end);
    piece->written = end;
    piece->users.clear();
    piece->last_writer = id;
    piece->is_claimed = false;
  }
  if (pieces_.are_many()) validity_->join_if_alike(box_, pieces_);
}

void Datum::invalidate() {
  for (const auto& piece : pieces())
    piece->remove_holders([](const Piece::Holder&) { return true; });
  if (pieces_.are_many()) validity_->join_if_alike(box_, pieces_);
}

void Datum::discard() {
  const Hold lock(validity_->lock);
  invalidate();
}

bool Datum::has_uses_to_come() {
  const Hold lock(validity_->lock);
  return uses_to_come() > 0;
}

bool Datum::is_all_on(Node node) {
  const Hold lock(validity_->lock);
  return !pieces_.are_many() && validity_->is_current(pieces_) &&
         std::ranges::all_of(pieces_, [&](const auto& piece) {
           return std::ranges::any_of(piece->holders, [&](const Piece::Holder& holder) {
             return holder.replica->node == node;
           });
         });
}

Whereabouts Datum::locate(Node node, Need need) {
  const Hold lock(validity_->lock);
  Whereabouts result;
  result.streak = streak_;
  result.uses = std::max(1U, uses_to_come());
  if (const Seal* const seal = places_[node].seal.get();
      seal != nullptr && !seal->is_broken && !need.writes) {
    return result;
  }
  // This is only an estimate, so it cuts nothing, and of many pieces a sample will do.
  const bool knows_all = !pieces_.are_many() && validity_->is_current(pieces_);
  const Pieces& sample = knows_all ? pieces_ : validity_->peek(box_, tuning::kFewPieces);
  const auto volume_of = [&](const Piece& piece) {
    return static_cast<double>(piece.box.intersection(box_).volume());
  };
  double sampled = 0;
  for (const auto& piece : sample) sampled += volume_of(*piece);
  const auto note_busy = [&](Fence fence) {
    if (!result.busy_on && !fence.passed() && fence.node() != node) result.busy_on = fence.node();
  };
  const auto is_here = [&](const Piece::Holder& holder) { return holder.replica->node == node; };
  for (const auto& entry : sample) {
    const Piece& piece = *entry;
    note_busy(piece.written);
    if (need.writes) {
      std::ranges::for_each(piece.users, note_busy);
      result.must_return = result.must_return || piece.holders.empty() ||
                           !std::ranges::all_of(piece.holders, is_here);
    }
    if (!need.reads || piece.holders.empty() || std::ranges::any_of(piece.holders, is_here))
      continue;
    const Node source = nearest_holder(piece, node)->replica->node;
    const auto bytes = static_cast<std::size_t>(static_cast<double>(layout_.bytes()) *
                                                (volume_of(piece) / sampled));
    if (node != kHost && source != kHost && routes_.is_direct(source, node)) {
      result.peer_bytes += bytes;
      continue;
    }
    if (node != kHost) result.upload_bytes += bytes;
    if (source == kHost) continue;
    result.download_from = source;
    result.download_bytes += bytes;
  }
  result.must_return = result.must_return && node != kHost && storage_ == nullptr;
  return result;
}

}  // namespace yoke::runtime
