#include "runtime/data/validity.hpp"

#include <map>
#include <unordered_map>

namespace yoke::runtime {
namespace {

std::size_t volume_of(const std::vector<Box>& boxes) {
  std::size_t volume = 0;
  for (const Box& box : boxes) volume += box.volume();
  return volume;
}

/// Forgets the work that has ended, so that pieces which differed only in that become alike.
void forget_passed(Piece& piece) {
  for (Piece::Holder& holder : piece.holders) {
    if (holder.ready.passed()) holder.ready = {};
  }
  std::erase_if(piece.users, [](Fence fence) { return fence.passed(); });
  if (!piece.written.passed()) return;
  piece.written = {};
  piece.last_writer = 0;
}

bool are_alike(const Piece& one, const Piece& other) {
  return one.holders == other.holders && one.written == other.written && one.users == other.users &&
         one.last_writer == other.last_writer && one.is_claimed == other.is_claimed;
}

}  // namespace

void coalesce(std::vector<Box>& boxes) {
  if (boxes.size() < 2) return;
  Box around = boxes.front();
  for (const Box& box : boxes) {
    for (unsigned d = 0; d < 3; ++d) {
      around.begin[d] = std::min(around.begin[d], box.begin[d]);
      around.end[d] = std::max(around.end[d], box.end[d]);
    }
  }
  if (around.volume() == volume_of(boxes)) boxes.assign(1, around);
}

Validity::Validity(const Box& whole, Replica* holder)
    : whole_(whole), uncut_(std::make_shared<Piece>()) {
  uncut_->volume = whole.volume();
  if (holder != nullptr) uncut_->holders.push_back({holder, {}});
}

void Validity::look_up_anew(const Box& box, Pieces& pieces) {
  const auto has_changed = [](const Pieces::Entry& entry) {
    return entry->version != entry.version;
  };
  if (pieces.all_.empty() || std::ranges::any_of(pieces.all_, has_changed)) {
    if (box.volume() == 0) {
      pieces.all_.push_back({std::make_shared<Piece>()});  // It only orders the part's own tasks.
    } else if (uncut_ && box == whole_) {
      pieces.all_.push_back({uncut_});
    } else {
      cut_out(box, pieces);
      if (pieces.are_many()) join_alike(box, pieces);
    }
  }
  pieces.shape_ = shape_;
}

void Validity::cut_out(const Box& box, Pieces& pieces) {
  if (uncut_) index_.add(whole_, std::exchange(uncut_, nullptr));
  std::vector<Pieces::Entry> found;
  std::unordered_map<const Piece*, std::size_t> positions;
  index_.for_each(box, [&](const Box& fragment, const std::shared_ptr<Piece>& piece) {
    const auto [position, is_new] = positions.try_emplace(piece.get(), found.size());
    if (is_new) found.push_back({piece});
    found[position->second].boxes.push_back(fragment);
  });
  for (Pieces::Entry& entry : found) {
    coalesce(entry.boxes);
    if (const std::size_t volume = volume_of(entry.boxes); volume < entry->volume) {
      entry->volume -= volume;
      entry->version = ++shape_;
      entry.piece = std::make_shared<Piece>(*entry.piece);
      entry->volume = volume;
      for (const Box& inner : entry.boxes) index_.add(inner, entry.piece);
    }
    entry.version = entry->version;
  }
  if (found.size() == 1) found.front().boxes = {};
  pieces.all_ = std::move(found);
}

void Validity::join_alike(const Box& box, Pieces& pieces) {
  std::map<std::vector<const Replica*>, const Pieces::Entry*> firsts;
  std::vector<const Replica*> key;
  const std::uint64_t shape = shape_;
  for (const Pieces::Entry& entry : pieces) {
    forget_passed(*entry.piece);
    key.clear();
    for (const Piece::Holder& holder : entry->holders) key.push_back(holder.replica);
    const Pieces::Entry& first = *firsts.try_emplace(key, &entry).first->second;
    if (&first == &entry || !are_alike(*first.piece, *entry.piece)) continue;
    for (const Box& inner : entry.boxes) index_.add(inner, first.piece);
    first->volume += std::exchange(entry->volume, 0);
    first->version = entry->version = ++shape_;
  }
  if (shape_ != shape) cut_out(box, pieces);
  pieces.shape_ = shape_;
}

void Validity::add_wide_read(const Box& box, Fence end) {
  std::erase_if(wide_reads_, [&](const auto& read) {
    return read.second.passed() || (read.second.timeline == end.timeline && read.first == box);
  });
  wide_reads_.emplace_back(box, end);
}

}  // namespace yoke::runtime
