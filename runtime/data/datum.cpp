#include "runtime/data/datum.hpp"

#include <algorithm>
#include <mutex>
#include <new>
#include <utility>

#include "support/text.hpp"
#include "yoke/error.hpp"

namespace yoke::runtime {
namespace {

constexpr std::align_val_t kAlignment{detail::kBufferAlignment};

/// Smaller data costs no more to fetch on demand.
constexpr std::size_t kSmallestWriteBack = 65536;
constexpr unsigned kLongestStreak = 1000;

Datum::Progress wait_for(Fence fence) { return {Obstacle{fence.node(), fence}, std::nullopt}; }
Datum::Progress visit(Node node) { return {Obstacle{node, std::nullopt}, std::nullopt}; }

}  // namespace

Datum::Datum(const Layout& layout, std::optional<void*> borrowed, bool pinned, unsigned gpus)
    : layout_(layout),
      borrowed_(borrowed.has_value()),
      pinned_(pinned),
      host_(borrowed.value_or(nullptr)),
      replicas_(gpus == 0 ? 0 : 1 + gpus) {
  if (gpus > 0) replicas_[kHost].valid = borrowed_;
}

Datum::~Datum() {
  if (!borrowed_) ::operator delete(host_.load(), kAlignment);
}

void* Datum::allocate_host() {
  void* const fresh = ::operator new(layout_.bytes(), kAlignment, std::nothrow);
  if (fresh == nullptr) {
    throw Error(ErrorCode::out_of_resources,
                "cannot allocate " + format_bytes(layout_.bytes()) + " of host memory");
  }
  void* existing = nullptr;
  if (host_.compare_exchange_strong(existing, fresh)) return fresh;
  ::operator delete(fresh, kAlignment);
  return existing;
}

bool Datum::reserve_on(Node node, Arena& arena) {
  replicas_[node].data = arena.allocate(layout_.bytes());
  return has_buffer_on(node);
}

void Datum::unreserve_on(Node node, Arena& arena) {
  arena.free(std::exchange(replicas_[node].data, nullptr), layout_.bytes());
}

std::optional<Node> Datum::valid_node() const {
  const auto valid = std::ranges::find(replicas_, true, &Replica::valid);
  if (valid == replicas_.end()) return std::nullopt;
  return static_cast<Node>(valid - replicas_.begin());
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

Datum::Progress Datum::approach(Node node, Need need, const Mover* mover) {
  const std::lock_guard lock(lock_);
  if (const auto fence = foreign_fence(node, {})) return wait_for(*fence);
  if (need.reads && !replicas_[node].valid) {
    // With no valid copy the data is unwritten or lost, and there is nothing to fetch.
    if (const auto source = valid_node()) {
      const Progress progress = fetch(node, *source, mover);
      if (progress.obstacle) return progress;
      const auto fence = foreign_fence(node, need);
      return {fence ? wait_for(*fence).obstacle : std::nullopt, progress.copy};
    }
  }
  if (need.reads && node == kHost && !replicas_[kHost].ready.passed()) {
    return wait_for(replicas_[kHost].ready);
  }
  if (const auto fence = foreign_fence(node, need)) return wait_for(*fence);
  return {};
}

Datum::Progress Datum::fetch(Node node, Node source, const Mover* mover) {
  if (!replicas_[source].ready.passed()) return wait_for(replicas_[source].ready);
  const Node copier = source == kHost ? node : source;
  if (mover == nullptr || mover->node() != copier) return visit(copier);
  if (source == kHost) return {std::nullopt, start_copy(kHost, node, mover->next_upload)};
  return {wait_for(mover->next_download).obstacle, start_copy(source, kHost, mover->next_download)};
}

CopyOrder Datum::start_copy(Node from, Node to, Fence end) {
  const auto buffer_on = [&](Node node) {
    return node == kHost ? host_buffer() : gpu_buffer(node);
  };
  const auto transfer =
      drivers::plan_transfer(buffer_on(from), buffer_on(to), layout_.element_size());
  add_user(end);
  replicas_[to].valid = true;
  replicas_[to].ready = end;
  streak_ = 0;
  return {transfer, end.stream()};
}

void Datum::add_user(Fence fence) {
  std::erase_if(users_,
                [&](Fence user) { return user.timeline == fence.timeline || user.passed(); });
  users_.push_back(fence);
}

void Datum::local_fences(Node node, Need need, std::vector<Fence>& fences) {
  const auto add = [&](Fence fence) {
    if (!fence.passed()) fences.push_back(fence);
  };
  const std::lock_guard lock(lock_);
  add(replicas_[node].ready);
  if (need.writes) std::ranges::for_each(users_, add);
}

void Datum::commit(Node node, Need need, std::uint64_t id, bool flexible, Fence end) {
  const std::lock_guard lock(lock_);
  streak_ = flexible ? std::min(streak_ + 1, kLongestStreak) : 0;
  if (node == kHost) written_back_ = write_back_wasted_ = false;
  if (!need.writes) {
    if (node != kHost) add_user(end);
    return;
  }
  write_back_wasted_ = write_back_wasted_ || written_back_;
  for (Replica& replica : replicas_) replica.valid = false;
  replicas_[node].valid = true;
  replicas_[node].ready = written_ = end;
  users_.clear();
  last_writer_ = id;
}

bool Datum::wants_write_back() const {
  return !replicas_[kHost].valid && !write_back_wasted_ &&
         last_writer_ == expected_writer_.load(std::memory_order_relaxed);
}

bool Datum::worth_writing_back() {
  // A copy to pageable memory would hold up the GPU's worker.
  if (!borrowed_ || !pinned_ || layout_.bytes() < kSmallestWriteBack) return false;
  const std::lock_guard lock(lock_);
  return wants_write_back();
}

Datum::Progress Datum::write_back(const Mover& mover) {
  const std::lock_guard lock(lock_);
  if (!wants_write_back() || !replicas_[mover.node()].valid) return {};
  if (!written_.passed()) return wait_for(written_);
  written_back_ = true;
  return {std::nullopt, start_copy(mover.node(), kHost, mover.next_download)};
}

void Datum::leave_gpus(std::span<Arena* const> arenas) {
  const std::lock_guard lock(lock_);
  for (Node node = 1; node < replicas_.size(); ++node) {
    const Replica replica = std::exchange(replicas_[node], {});
    if (replica.data != nullptr) arenas[node - 1]->free(replica.data, layout_.bytes());
  }
}

Whereabouts Datum::locate(Node node, Need need) {
  const std::lock_guard lock(lock_);
  Whereabouts result;
  result.streak = streak_;
  if (const auto fence = foreign_fence(node, need)) result.busy_on = fence->node();
  const auto source = valid_node();
  if (need.reads && !replicas_[node].valid && source) {
    if (*source != kHost) result.download_from = source;
    result.needs_upload = node != kHost;
  }
  return result;
}

}  // namespace yoke::runtime
