#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <map>
#include <optional>

#include "support/boxes/box.hpp"

namespace yoke {

/// A set of elements, each with a label. It is a stack of bands along the last dimension, each of
/// which is a region of one dimension fewer. Equal neighbours merge if they are small. Large ones
/// stay apart, since the next change might split them again, and each time that copies a whole
/// band.
template <class Label, unsigned Dimensions = 3>
class Region {
 public:
  bool operator==(const Region&) const = default;
  [[nodiscard]] bool empty() const { return bands_.empty(); }

  /// The label of some element of the box, if any is in the region.
  [[nodiscard]] std::optional<Label> find(const Box& box) const {
    return find_if(box, [](const Label& /*label*/) { return true; });
  }

  template <class Predicate>
  std::optional<Label> find_if(const Box& box, const Predicate& wanted) const {
    if (box.volume() == 0) return std::nullopt;
    auto band = bands_.upper_bound(box.begin[kAxis]);
    if (band != bands_.begin()) --band;
    for (; band != bands_.end() && band->first < box.end[kAxis]; ++band) {
      if (const auto label = band->second.find_if(box, wanted)) return label;
    }
    return std::nullopt;
  }

  [[nodiscard]] bool covers(const Box& box) const {
    if (box.volume() == 0) return true;
    auto band = bands_.upper_bound(box.begin[kAxis]);
    if (band == bands_.begin()) return false;
    for (--band; band != bands_.end() && band->first < box.end[kAxis]; ++band) {
      if (!band->second.covers(box)) return false;
    }
    return true;
  }

  /// Calls `visit(piece, label)` for boxes that together make up the region's share of `box`.
  template <class Visitor>
  void for_each(const Box& box, const Visitor& visit) const {
    if (box.volume() == 0) return;
    auto band = bands_.upper_bound(box.begin[kAxis]);
    if (band != bands_.begin()) --band;
    for (; band != bands_.end() && band->first < box.end[kAxis]; ++band) {
      if (band->second.empty()) continue;
      Box piece = box;
      piece.begin[kAxis] = std::max(band->first, box.begin[kAxis]);
      piece.end[kAxis] = std::min(std::next(band)->first, box.end[kAxis]);
      band->second.for_each(piece, visit);
    }
  }

  /// Whether comparing and copying it take no time to speak of.
  [[nodiscard]] bool is_small() const {
    constexpr std::size_t kMostBands = 8;
    return bands_.size() <= kMostBands &&
           std::ranges::all_of(bands_, [](const auto& band) { return band.second.is_small(); });
  }

  void add(const Box& box, Label label) { assign(box, label); }
  void remove(const Box& box) { assign(box, std::nullopt); }

  void assign(const Box& box, const std::optional<Label>& label) {
    if (box.volume() == 0) return;
    const auto last = start_band(box.end[kAxis]);
    const auto first = start_band(box.begin[kAxis]);
    for (auto band = first; band != last; ++band) band->second.assign(box, label);
    const auto beyond = std::next(last);
    for (auto band = first; band != beyond;) {
      const bool repeats = band == bands_.begin()
                               ? band->second.empty()
                               : band->second.is_small() && band->second == std::prev(band)->second;
      band = repeats ? bands_.erase(band) : std::next(band);
    }
  }

 private:
  static constexpr unsigned kAxis = Dimensions - 1;
  using Slice = Region<Label, kAxis>;

  auto start_band(std::size_t position) {
    const auto next = bands_.upper_bound(position);
    if (next == bands_.begin()) return bands_.emplace_hint(next, position, Slice());
    return bands_.try_emplace(next, position, std::prev(next)->second);
  }

  /// Each band reaches from its key to the next. The last is empty, as is all before the first.
  std::map<std::size_t, Slice> bands_;
};

/// One element.
template <class Label>
class Region<Label, 0> {
 public:
  bool operator==(const Region&) const = default;
  [[nodiscard]] bool empty() const { return !label_; }
  template <class Predicate>
  std::optional<Label> find_if(const Box& /*box*/, const Predicate& wanted) const {
    return label_ && wanted(*label_) ? label_ : std::nullopt;
  }
  [[nodiscard]] bool covers(const Box& /*box*/) const { return !empty(); }
  template <class Visitor>
  void for_each(const Box& box, const Visitor& visit) const {
    if (label_) visit(box, *label_);
  }
  [[nodiscard]] bool is_small() const { return true; }
  void assign(const Box& /*box*/, const std::optional<Label>& label) { label_ = label; }

 private:
  std::optional<Label> label_;
};

}  // namespace yoke
