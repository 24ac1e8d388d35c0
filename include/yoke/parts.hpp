#pragma once

#include <array>
#include <cstddef>
#include <iterator>
#include <memory>
#include <utility>

#include "yoke/data.hpp"
#include "yoke/detail/bridge.hpp"

namespace yoke {

/// A grid of parts, from `Data::split` or `Data::tiles`. It is cheap to copy, and it and each part
/// keep the whole alive. An index out of range throws an Error.
template <class View>
class Parts {
  static constexpr unsigned kDimensions = detail::ViewTraits<View>::kDimensions;
  using ReadOnly = typename detail::ViewTraits<View>::ReadOnly;

 public:
  class Iterator {
   public:
    using value_type = Data<View>;
    using difference_type = std::ptrdiff_t;
    using iterator_category = std::input_iterator_tag;
    using iterator_concept = std::forward_iterator_tag;

    Iterator() = default;
    Data<View> operator*() const { return (*parts_)[index_]; }
    Iterator& operator++() {
      ++index_;
      return *this;
    }
    Iterator operator++(int) { return {parts_, index_++}; }
    bool operator==(const Iterator& other) const { return index_ == other.index_; }

   private:
    friend class Parts;
    Iterator(const Parts* parts, std::size_t index) : parts_(parts), index_(index) {}

    const Parts* parts_ = nullptr;
    std::size_t index_ = 0;
  };

  /// No parts.
  Parts() = default;

  [[nodiscard]] std::size_t size() const noexcept { return count(0) * count(1) * count(2); }
  [[nodiscard]] Iterator begin() const noexcept { return {this, 0}; }
  [[nodiscard]] Iterator end() const noexcept { return {this, size()}; }

  /// Parts are numbered like elements: the first dimension runs fastest.
  Data<View> operator[](std::size_t i) const { return share(detail::part_at(partition(), i)); }

  Data<View> operator()(std::size_t row, std::size_t col) const
    requires(kDimensions == 2)
  {
    return share(detail::part_at(partition(), std::array{row, col}));
  }
  Data<View> operator()(std::size_t x, std::size_t y, std::size_t z) const
    requires(kDimensions == 3)
  {
    return share(detail::part_at(partition(), std::array{x, y, z}));
  }

  /// The number of parts along a dimension, which counts from 0.
  [[nodiscard]] std::size_t count(unsigned dimension) const noexcept {
    return dimension < 3 ? detail::part_counts(partition())[dimension] : 1;
  }

  /// Where the first element of part `i` lies in the data that was cut.
  [[nodiscard]] std::array<std::size_t, kDimensions> origin(std::size_t i) const {
    return used(detail::part_origin(partition(), i));
  }
  [[nodiscard]] std::array<std::size_t, kDimensions> extents(std::size_t i) const {
    return used(detail::part_extents(partition(), i));
  }

  /// Read-only parts, each grown by `width` elements on every side, as far as the data that was cut
  /// reaches. Their `origin` and `extents` describe the grown parts.
  [[nodiscard]] Parts<ReadOnly> with_halo(std::size_t width) const {
    return Parts<ReadOnly>(detail::with_halo(partition(), width));
  }

 private:
  template <class>
  friend class Parts;
  friend class Data<View>;

  explicit Parts(std::shared_ptr<const detail::Partition> partition)
      : partition_(std::move(partition)) {}

  static std::array<std::size_t, kDimensions> used(const detail::Index3& all) {
    std::array<std::size_t, kDimensions> first{};
    for (unsigned d = 0; d < kDimensions; ++d) first[d] = all[d];
    return first;
  }

  [[nodiscard]] const detail::Partition* partition() const noexcept { return partition_.get(); }
  Data<View> share(detail::Handle* part) const {
    return detail::DataAccess::wrap<View>({partition_, part});
  }

  std::shared_ptr<const detail::Partition> partition_;  ///< Shares ownership of the whole.
};

}  // namespace yoke
