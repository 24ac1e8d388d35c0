// Non-owning views of data. They are trivially copyable and work in device code. As a codelet's
// parameter, a view of `const T` is read and a view of `T` is read and written.
#pragma once

// Source kernels include this file too, and NVRTC has no standard headers.
#ifdef __CUDACC_RTC__
namespace std {
using size_t = decltype(sizeof(0));
}
#else
#include <cstddef>
#endif

#include "yoke/detail/macros.hpp"

namespace yoke {

namespace detail {
template <class From, class To>
inline constexpr bool kAddsConst = false;
template <class T>
inline constexpr bool kAddsConst<T, const T> = true;

template <class From, class To>
concept AddsConst = kAddsConst<From, To>;
}  // namespace detail

/// One object.
template <class T>
class Scalar {
 public:
  Scalar() = default;
  YOKE_DETAIL_HOST_DEVICE constexpr explicit Scalar(T* data) : data_(data) {}
  template <detail::AddsConst<T> U>
  YOKE_DETAIL_HOST_DEVICE constexpr Scalar(Scalar<U> other) : data_(other.data()) {}

  YOKE_DETAIL_HOST_DEVICE constexpr T& operator*() const { return *data_; }
  YOKE_DETAIL_HOST_DEVICE constexpr T* operator->() const { return data_; }
  YOKE_DETAIL_HOST_DEVICE constexpr T* data() const { return data_; }
  YOKE_DETAIL_HOST_DEVICE constexpr std::size_t size() const { return 1; }

 private:
  T* data_ = nullptr;
};

/// Contiguous elements.
template <class T>
class Vector {
 public:
  Vector() = default;
  YOKE_DETAIL_HOST_DEVICE constexpr Vector(T* data, std::size_t size) : data_(data), size_(size) {}
  template <detail::AddsConst<T> U>
  YOKE_DETAIL_HOST_DEVICE constexpr Vector(Vector<U> other) : Vector(other.data(), other.size()) {}

  YOKE_DETAIL_HOST_DEVICE constexpr T& operator[](std::size_t i) const { return data_[i]; }
  YOKE_DETAIL_HOST_DEVICE constexpr T* data() const { return data_; }
  YOKE_DETAIL_HOST_DEVICE constexpr std::size_t size() const { return size_; }
  YOKE_DETAIL_HOST_DEVICE constexpr T* begin() const { return data_; }
  YOKE_DETAIL_HOST_DEVICE constexpr T* end() const { return data_ + size_; }

 private:
  T* data_ = nullptr;
  std::size_t size_ = 0;
};

/// A column-major matrix whose columns start `ld` elements apart.
template <class T>
class Matrix {
 public:
  Matrix() = default;
  YOKE_DETAIL_HOST_DEVICE constexpr Matrix(T* data, std::size_t rows, std::size_t cols)
      : Matrix(data, rows, cols, rows) {}
  YOKE_DETAIL_HOST_DEVICE constexpr Matrix(T* data, std::size_t rows, std::size_t cols,
                                           std::size_t ld)
      : data_(data), rows_(rows), cols_(cols), ld_(ld) {}
  template <detail::AddsConst<T> U>
  YOKE_DETAIL_HOST_DEVICE constexpr Matrix(Matrix<U> other)
      : Matrix(other.data(), other.rows(), other.cols(), other.ld()) {}

  YOKE_DETAIL_HOST_DEVICE constexpr T& operator()(std::size_t row, std::size_t col) const {
    return data_[row + col * ld_];
  }
  YOKE_DETAIL_HOST_DEVICE constexpr T* data() const { return data_; }
  /// The number of elements, padding excluded.
  YOKE_DETAIL_HOST_DEVICE constexpr std::size_t size() const { return rows_ * cols_; }
  YOKE_DETAIL_HOST_DEVICE constexpr std::size_t rows() const { return rows_; }
  YOKE_DETAIL_HOST_DEVICE constexpr std::size_t cols() const { return cols_; }
  YOKE_DETAIL_HOST_DEVICE constexpr std::size_t ld() const { return ld_; }

 private:
  T* data_ = nullptr;
  std::size_t rows_ = 0;
  std::size_t cols_ = 0;
  std::size_t ld_ = 0;
};

/// A 3-D block: element (x, y, z) is at `x + y * ldy + z * ldz`.
template <class T>
class Block {
 public:
  Block() = default;
  YOKE_DETAIL_HOST_DEVICE constexpr Block(T* data, std::size_t nx, std::size_t ny, std::size_t nz)
      : Block(data, nx, ny, nz, nx) {}
  YOKE_DETAIL_HOST_DEVICE constexpr Block(T* data, std::size_t nx, std::size_t ny, std::size_t nz,
                                          std::size_t ldy)
      : Block(data, nx, ny, nz, ldy, ldy * ny) {}
  YOKE_DETAIL_HOST_DEVICE constexpr Block(T* data, std::size_t nx, std::size_t ny, std::size_t nz,
                                          std::size_t ldy, std::size_t ldz)
      : data_(data), nx_(nx), ny_(ny), nz_(nz), ldy_(ldy), ldz_(ldz) {}
  template <detail::AddsConst<T> U>
  YOKE_DETAIL_HOST_DEVICE constexpr Block(Block<U> other)
      : Block(other.data(), other.nx(), other.ny(), other.nz(), other.ldy(), other.ldz()) {}

  YOKE_DETAIL_HOST_DEVICE constexpr T& operator()(std::size_t x, std::size_t y,
                                                  std::size_t z) const {
    return data_[x + y * ldy_ + z * ldz_];
  }
  YOKE_DETAIL_HOST_DEVICE constexpr T* data() const { return data_; }
  /// The number of elements, padding excluded.
  YOKE_DETAIL_HOST_DEVICE constexpr std::size_t size() const { return nx_ * ny_ * nz_; }
  YOKE_DETAIL_HOST_DEVICE constexpr std::size_t nx() const { return nx_; }
  YOKE_DETAIL_HOST_DEVICE constexpr std::size_t ny() const { return ny_; }
  YOKE_DETAIL_HOST_DEVICE constexpr std::size_t nz() const { return nz_; }
  YOKE_DETAIL_HOST_DEVICE constexpr std::size_t ldy() const { return ldy_; }
  YOKE_DETAIL_HOST_DEVICE constexpr std::size_t ldz() const { return ldz_; }

 private:
  T* data_ = nullptr;
  std::size_t nx_ = 0;
  std::size_t ny_ = 0;
  std::size_t nz_ = 0;
  std::size_t ldy_ = 0;
  std::size_t ldz_ = 0;
};

}  // namespace yoke
