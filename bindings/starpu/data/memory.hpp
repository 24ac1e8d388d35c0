#pragma once

#include <cstddef>
#include <cstdint>

namespace yoke::starpu {

/// While this lives, `starpu_malloc_on_node` on this thread hands out pieces of a block that Yoke
/// has allocated, and so counts toward its budgets. Freeing such a piece leaves the block alone.
/// A `BlockReturn` must follow.
class BlockLoan {
 public:
  BlockLoan(unsigned node, void* block, std::size_t bytes);
  /// Of no block, and with no return. As under any loan, no budget refuses an allocation.
  BlockLoan();
  BlockLoan(const BlockLoan&) = delete;
  BlockLoan& operator=(const BlockLoan&) = delete;
  ~BlockLoan();

  /// Null if the block is on another node, or has too little left. On an OpenCL node it is a
  /// `cl_mem`.
  void* take(unsigned node, std::size_t bytes);

 private:
  void* take_window(std::size_t bytes);

  unsigned node_;
  void* next_;
  std::size_t bytes_left_;
  BlockLoan* outer_;
};

/// While this lives, freeing a piece of this block on this thread does nothing. The block may be
/// gone by then, and a piece's address may be that of another allocation.
class BlockReturn {
 public:
  BlockReturn(unsigned node, const void* block, std::size_t bytes);
  BlockReturn(const BlockReturn&) = delete;
  BlockReturn& operator=(const BlockReturn&) = delete;
  ~BlockReturn();

  [[nodiscard]] bool covers(const void* memory) const;

 private:
  std::uintptr_t first_;
  std::size_t bytes_;
  const BlockReturn* outer_;
};

}  // namespace yoke::starpu
