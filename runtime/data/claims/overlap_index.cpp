#include "runtime/data/claims/overlap_index.hpp"

#include <bit>
#include <tuple>
#include <utility>

namespace yoke::runtime {
namespace {

/// The address in the span that is a multiple of the highest power of two, the first one aside.
std::uintptr_t roundest_address(const ByteBounds& span) {
  const std::uintptr_t last = span.end - 1;
  return last & ~(std::bit_floor((span.begin ^ last) | 1U) - 1);
}

}  // namespace

OverlapIndex::Search OverlapIndex::find_overlapping(const ByteRuns& runs) {
  Search search;
  to_visit_.clear();
  if (root_ != nullptr) to_visit_.push_back(root_);
  while (!to_visit_.empty() && search.found == nullptr) {
    const Entry* const entry = to_visit_.back();
    to_visit_.pop_back();
    ++search.visited;
    if (!runs.may_meet(entry->subtree_)) continue;
    if (runs.overlaps(entry->runs_)) search.found = entry;
    if (entry->left_ != nullptr) to_visit_.push_back(entry->left_);
    if (entry->right_ != nullptr) to_visit_.push_back(entry->right_);
  }
  return search;
}

void OverlapIndex::insert(Entry& entry) noexcept {
  entry.left_ = entry.right_ = entry.parent_ = nullptr;
  entry.priority_ = priorities_();
  entry.subtree_ = entry.runs_.bounds();
  entry.roundest_address_ = roundest_address(entry.subtree_);
  Entry** link = &root_;
  while (Entry* const above = *link) {
    above->subtree_.include(entry.subtree_);
    entry.parent_ = above;
    link = precedes(entry, *above) ? &above->left_ : &above->right_;
  }
  *link = &entry;
  while (entry.parent_ != nullptr && entry.parent_->priority_ < entry.priority_) rotate_up(entry);
}

void OverlapIndex::erase(Entry& entry) noexcept {
  while (entry.left_ != nullptr && entry.right_ != nullptr) {
    rotate_up(entry.left_->priority_ > entry.right_->priority_ ? *entry.left_ : *entry.right_);
  }
  Entry* const heir = entry.left_ != nullptr ? entry.left_ : entry.right_;
  link_to(entry) = heir;
  if (heir != nullptr) heir->parent_ = entry.parent_;
  Entry* above = entry.parent_;
  while (above != nullptr && refresh_bounds(*above)) above = above->parent_;
}

bool OverlapIndex::precedes(const Entry& a, const Entry& b) {
  if (a.roundest_address_ != b.roundest_address_) return a.roundest_address_ < b.roundest_address_;
  const auto rank = [](const ByteBounds& own) {
    return std::tuple(own.outer.period, own.inner.period, own.outer.begin);
  };
  return rank(a.runs_.bounds()) < rank(b.runs_.bounds());
}

bool OverlapIndex::refresh_bounds(Entry& entry) {
  const ByteBounds before = std::exchange(entry.subtree_, entry.runs_.bounds());
  if (entry.left_ != nullptr) entry.subtree_.include(entry.left_->subtree_);
  if (entry.right_ != nullptr) entry.subtree_.include(entry.right_->subtree_);
  return entry.subtree_ != before;
}

OverlapIndex::Entry*& OverlapIndex::link_to(const Entry& entry) {
  if (entry.parent_ == nullptr) return root_;
  return entry.parent_->left_ == &entry ? entry.parent_->left_ : entry.parent_->right_;
}

void OverlapIndex::rotate_up(Entry& entry) {
  Entry& parent = *entry.parent_;
  Entry*& between = parent.left_ == &entry ? entry.right_ : entry.left_;
  link_to(entry) = between;
  if (between != nullptr) between->parent_ = &parent;
  link_to(parent) = &entry;
  between = &parent;
  entry.parent_ = std::exchange(parent.parent_, &entry);
  entry.subtree_ = parent.subtree_;
  refresh_bounds(parent);
}

}  // namespace yoke::runtime
