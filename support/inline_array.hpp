#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <vector>

namespace yoke {

/// An array that is sized once for each use, and allocates only beyond `InlineCount` elements.
template <class T, std::size_t InlineCount>
class InlineArray {
 public:
  InlineArray() = default;
  InlineArray(const InlineArray& other) {
    reset(other.size_);
    std::ranges::copy(other, begin());
  }
  InlineArray(InlineArray&&) noexcept = default;
  InlineArray& operator=(const InlineArray& other) {
    if (this != &other) *this = InlineArray(other);
    return *this;
  }
  InlineArray& operator=(InlineArray&&) noexcept = default;
  ~InlineArray() = default;

  /// The elements' values are unspecified afterwards.
  void reset(std::size_t size) {
    if (size > InlineCount) {
      if (!spilled_) spilled_ = std::make_unique<std::vector<T>>();
      spilled_->resize(size);
    }
    size_ = size;
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  T* begin() { return size_ > InlineCount ? spilled_->data() : inline_.data(); }
  T* end() { return begin() + size_; }
  const T* begin() const { return size_ > InlineCount ? spilled_->data() : inline_.data(); }
  const T* end() const { return begin() + size_; }
  T& operator[](std::size_t i) { return begin()[i]; }
  const T& operator[](std::size_t i) const { return begin()[i]; }

 private:
  std::size_t size_ = 0;
  std::unique_ptr<std::vector<T>> spilled_;  ///< Behind a pointer, to keep a task's slot small.
  std::array<T, InlineCount> inline_;
};

}  // namespace yoke
