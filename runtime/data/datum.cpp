#include "runtime/data/datum.hpp"

#include <algorithm>
#include <utility>

#include "runtime/platform/tuning.hpp"

namespace yoke::runtime {
namespace {

Obstacle behind(Fence fence) { return {fence.node(), fence}; }

void add_latest(std::vector<Fence>& fences, Fence fence) {
  std::erase_if(fences, [&](Fence old) { return old.timeline == fence.timeline || old.passed(); });
  fences.push_back(fence);
}

}  // namespace

Datum::Datum(DataLayout layout, const Home& home, const Routes& routes)
    : home_(home),
      storage_(home.borrowed && home.node == kHost ? nullptr : &own_storage_),
      layout_(std::move(layout)),
      own_storage_(layout_.footprint(), home_.imaginary, home_.spares),
      routes_(routes),
      replicas_(routes.nodes() > 1 ? routes.nodes() : 0) {
  if (!replicas_.empty()) replicas_[home.node].valid = home.borrowed;
}

Datum::Datum(Datum& outer, const Box& box)
    : home_(outer.home_),
      storage_(home_.node == kHost ? outer.storage_ : &own_storage_),
      layout_(outer.layout_.part(box)),
      own_storage_(layout_.footprint(), home_.imaginary),
      routes_(outer.routes_),
      replicas_(outer.replicas_.size()) {
  if (!replicas_.empty()) replicas_[home_.node].valid = true;
}

void Datum::allocate_on_host() {
  if (storage_ != nullptr) storage_->data();
}

void Datum::expect_fill_on_host() {
  if (storage_ != nullptr) storage_->expect_fill();
}

void Datum::pin_on_host() {
  if (storage_ != nullptr) storage_->expect_spill(layout_.bytes());
}

std::optional<Node> Datum::nearest_copy(Node target) const {
  const auto cost = [&](Node source) {
    return std::pair(routes_.distance(source, target), !replicas_[source].ready.passed());
  };
  std::optional<Node> nearest;
  for (Node node = 0; node < replicas_.size(); ++node) {
    if (replicas_[node].valid && (!nearest || cost(node) < cost(*nearest))) nearest = node;
  }
  return nearest;
}

bool Datum::is_sole_copy(Node node) const {
  return replicas_[node].valid && std::ranges::count(replicas_, true, &Replica::valid) == 1;
}

std::optional<Fence> Datum::foreign_fence(Node node, Need need) const {
  const auto is_foreign = [&](Fence fence) { return !fence.passed() && fence.node() != node; };
  if (is_foreign(written_)) return written_;
  if (need.writes) {
    if (const auto user = std::ranges::find_if(users_, is_foreign); user != users_.end()) {
      return *user;
    }
  }
  return std::nullopt;
}

/// The fences of the `observer` are no obstacle, since it awaits them on its streams.
Datum::Progress Datum::step_toward(Node target, Node observer, Need need, const Mover* mover) {
  const Hold lock(lock_);
  if (need.writes && !need.reads) invalidate();
  if (const auto fence = foreign_fence(observer, {})) return {behind(*fence), std::nullopt};
  Progress progress;
  if (need.reads && !replicas_[target].valid) {
    // With no valid copy the data is unwritten or lost, and there is nothing to fetch.
    if (const auto source = nearest_copy(target)) progress = fetch(target, *source, mover);
    if (progress.obstacle) return progress;
  }
  if (need.reads && observer == kHost && !replicas_[target].ready.passed()) {
    progress.obstacle = behind(replicas_[target].ready);
  } else if (const auto fence = foreign_fence(observer, need)) {
    progress.obstacle = behind(*fence);
  }
  return progress;
}

Datum::Progress Datum::fetch(Node target, Node source, const Mover* mover) {
  if (layout_.bytes() == 0) {
    replicas_[target].valid = true;
    return {};
  }
  if (!replicas_[source].ready.passed()) return {behind(replicas_[source].ready), std::nullopt};
  const bool uploads = target != kHost && routes_.is_direct(source, target);
  const Node copier = uploads ? target : source;
  if (mover == nullptr || mover->node() != copier) {
    return {Obstacle{copier, std::nullopt}, std::nullopt};
  }
  if (uploads) return {std::nullopt, start_copy(source, target, mover->next_upload)};
  return {behind(mover->next_download), start_copy(source, kHost, mover->next_download)};
}

CopyOrder Datum::start_copy(Node from, Node to, Fence end) {
  const bool from_peer = from != kHost && to != kHost;
  CopyOrder order{{}, end.stream(), from, to, from_peer ? drivers::Link::peer : host_link()};
  order.transfers.reset(layout_.arrays());
  for (std::size_t i = 0; i < layout_.arrays(); ++i) {
    order.transfers[i] =
        drivers::plan_transfer(buffer_on(from, i), buffer_on(to, i), layout_.array(i).element_size);
  }
  add_latest(users_, end);
  if (from_peer) add_latest(replicas_[from].peer_reads, end);
  replicas_[to].valid = true;
  replicas_[to].ready = end;
  streak_ = 0;
  return order;
}

void Datum::local_fences(Node node, Need need, std::vector<Fence>& fences) {
  const auto add = [&](Fence fence) {
    if (!fence.passed()) fences.push_back(fence);
  };
  const Hold lock(lock_);
  add(replicas_[node].ready);
  if (need.writes) std::ranges::for_each(users_, add);
}

void Datum::commit(Node node, Need need, std::uint64_t id, bool flexible, Fence end) {
  const Hold lock(lock_);
  streak_ = flexible ? std::min(streak_ + 1, tuning::kLongestStreak) : 0;
  // Cancelled tasks never come here, so the newest one settles the count.
  const unsigned submitted = uses_submitted_.load(std::memory_order_relaxed);
  const bool is_newest = id >= newest_user_.load(std::memory_order_relaxed);
  uses_made_ = is_newest || uses_made_ == submitted ? submitted : uses_made_ + 1;
  if (node == kHost) written_back_ = write_back_wasted_ = false;
  if (!need.writes) {
    if (node != kHost) add_latest(users_, end);
    return;
  }
  write_back_wasted_ = write_back_wasted_ || written_back_;
  invalidate();
  replicas_[node].valid = true;
  replicas_[node].ready = written_ = end;
  users_.clear();
  last_writer_ = id;
}

void Datum::cancel_copy(Node node, Fence end) {
  const Hold lock(lock_);
  if (replicas_[node].ready == end) replicas_[node].valid = false;
}

bool Datum::is_coming_by(Fence end) {
  const Hold lock(lock_);
  return replicas_[kHost].valid && replicas_[kHost].ready == end;
}

bool Datum::was_last_written_by(std::uint64_t id) {
  const Hold lock(lock_);
  return last_writer_ == id;
}

void Datum::invalidate() {
  for (Replica& replica : replicas_) replica.valid = false;
}

void Datum::discard() {
  const Hold lock(lock_);
  invalidate();
}

bool Datum::is_only_at_home() {
  const Hold lock(lock_);
  return replicas_[home_.node].valid &&
         std::ranges::all_of(replicas_, [](const Replica& copy) { return copy.data == nullptr; });
}

void Datum::defer_to_home() {
  const Hold lock(lock_);
  for (Node node = 0; node < replicas_.size(); ++node) replicas_[node].valid = node == home_.node;
}

bool Datum::wants_write_back() const {
  return !replicas_[kHost].valid && !write_back_wasted_ &&
         last_writer_ == expected_writer_.load(std::memory_order_relaxed);
}

bool Datum::worth_writing_back() {
  if (storage_ != nullptr || copies_block() || layout_.bytes() < tuning::kSmallestWriteBack)
    return false;
  const Hold lock(lock_);
  return wants_write_back();
}

Datum::Progress Datum::write_back(const Mover& mover) {
  const Hold lock(lock_);
  if (!wants_write_back() || !is_sole_copy(mover.node())) return {};
  if (!written_.passed()) return {behind(written_), std::nullopt};
  written_back_ = true;
  return {std::nullopt, start_copy(mover.node(), kHost, mover.next_download)};
}

bool Datum::has_uses_to_come() {
  const Hold lock(lock_);
  return uses_to_come() > 0;
}

Datum::Eviction Datum::try_to_evict(Node node) {
  const Hold lock(lock_);
  const Replica& replica = replicas_[node];
  const auto runs_here = [&](Fence fence) { return !fence.passed() && fence.node() == node; };
  if (!replica.ready.passed()) return Eviction::busy;
  if (runs_here(replicas_[kHost].ready)) return Eviction::leaving;
  if (std::ranges::any_of(users_, runs_here) ||
      !std::ranges::all_of(replica.peer_reads, &Fence::passed)) {
    return Eviction::busy;
  }
  if (is_sole_copy(node)) return Eviction::dirty;
  replicas_[node] = {};
  return Eviction::done;
}

bool Datum::is_ready_to_spill(Node node) {
  const Hold lock(lock_);
  return is_sole_copy(node) && replicas_[node].ready.passed();
}

std::optional<CopyOrder> Datum::spill(const Mover& mover) {
  const Hold lock(lock_);
  if (!is_sole_copy(mover.node())) return std::nullopt;
  return start_copy(mover.node(), kHost, mover.next_download);
}

void Datum::detach(Node node) {
  const Hold lock(lock_);
  if (node != home_.node) replicas_[node] = {};
}

Whereabouts Datum::locate(Node node, Need need) {
  const Hold lock(lock_);
  Whereabouts result;
  result.streak = streak_;
  result.uses = std::max(1U, uses_to_come());
  result.must_return = need.writes && node != kHost && storage_ == nullptr && !is_sole_copy(node);
  if (const auto fence = foreign_fence(node, need)) result.busy_on = fence->node();
  if (!need.reads || replicas_[node].valid || layout_.bytes() == 0) return result;
  if (const auto source = nearest_copy(node)) {
    result.needs_upload = node != kHost;
    result.from_peer = result.needs_upload && *source != kHost && routes_.is_direct(*source, node);
    if (*source != kHost && !result.from_peer) result.download_from = source;
  }
  return result;
}

}  // namespace yoke::runtime
