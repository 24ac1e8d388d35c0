#include "drivers/cuda/kernels/block_fit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <limits>

#include "support/text.hpp"

namespace yoke::drivers::cuda {
namespace {

using Rule = detail::LaunchAccess::Rule;

constexpr std::size_t kWarp = 32;
/// Enough to fill a multiprocessor of any card, and small enough for several to share one.
constexpr std::size_t kUsualBlock = 256;
constexpr std::size_t kBeyondCounting = std::numeric_limits<std::size_t>::max();

std::size_t groups_of(std::size_t group, std::size_t count) {
  return count / group + (count % group != 0 ? 1 : 0);
}

/// `a * b + c`, or kBeyondCounting.
std::size_t saturating(std::size_t a, std::size_t b, std::size_t c = 0) {
  std::size_t result = 0;
  const bool overflows =
      __builtin_mul_overflow(a, b, &result) || __builtin_add_overflow(result, c, &result);
  return overflows ? kBeyondCounting : result;
}

/// Registers go to threads by eights, and are counted for warps by fours.
std::size_t registers_of(std::size_t block, const KernelFacts& kernel) {
  return saturating(groups_of(4 * kWarp, block), 4 * kWarp * 8 * groups_of(8, kernel.registers));
}

std::size_t shared_bytes_of(std::size_t block, const Launch& launch, const KernelFacts& kernel) {
  return saturating(block, launch.shared_bytes_per_thread,
                    saturating(1, launch.shared_bytes, kernel.static_shared_bytes));
}

/// 0 if none fits.
std::size_t largest_block(const Launch& launch, const KernelFacts& kernel, const Card& card) {
  const std::size_t fixed = shared_bytes_of(0, launch, kernel);
  if (fixed > card.shared_bytes) return 0;
  if (launch.shared_bytes_per_thread == 0) return kernel.most_threads;
  return std::min(kernel.most_threads,
                  (card.shared_bytes - fixed) / launch.shared_bytes_per_thread);
}

std::string obstacle_to(std::size_t block, const Launch& launch, const KernelFacts& kernel,
                        const Card& card) {
  if (block > card.threads) return "it has too many threads";
  if (shared_bytes_of(block, launch, kernel) > card.shared_bytes) {
    return "it needs too much shared memory";
  }
  if (registers_of(block, kernel) > card.registers) return "it needs too many registers";
  return fmt::format("the kernel's __launch_bounds__ allow {}", kernel.most_threads);
}

[[noreturn]] void refuse_block(std::size_t block, const Launch& launch, const KernelFacts& kernel,
                               const Card& card) {
  const std::size_t largest = largest_block(launch, kernel, card);
  throw Error(
      ErrorCode::invalid_argument,
      fmt::format("a block of {} of {} does not fit on {}: {}. It needs {} registers ({} a thread, "
                  "rounded up) and {} bytes of shared memory ({} static), and the limits are {} "
                  "threads, {} registers and {} bytes. {}",
                  count_of(block, "thread"), kernel.label, card.name,
                  obstacle_to(block, launch, kernel, card), registers_of(block, kernel),
                  kernel.registers, shared_bytes_of(block, launch, kernel),
                  kernel.static_shared_bytes, card.threads, card.registers, card.shared_bytes,
                  largest == 0 ? "No block size fits: ask for less shared memory"
                               : fmt::format("The largest block size that fits is {}: use that, or "
                                             "leave the size to Yoke",
                                             largest)));
}

std::size_t choose_block(const Launch& launch, const KernelFacts& kernel, const Card& card) {
  const Rule rule = detail::LaunchAccess::rule(launch.block);
  const std::size_t asked = detail::LaunchAccess::threads(launch.block);
  const std::size_t largest = largest_block(launch, kernel, card);
  if (rule != Rule::automatic && asked == 0) {
    throw Error(ErrorCode::invalid_argument,
                fmt::format("the block size of {} is 0: give 1 or more, or leave the size to Yoke",
                            kernel.label));
  }
  if (rule == Rule::exactly && asked > largest) refuse_block(asked, launch, kernel, card);
  if (largest == 0) refuse_block(1, launch, kernel, card);
  if (rule != Rule::automatic) return asked <= largest ? asked : std::bit_floor(largest);

  std::size_t block = std::bit_floor(std::min(kUsualBlock, largest));
  while (block > kWarp && groups_of(block, launch.threads) < card.multiprocessors) block /= 2;
  return block;
}

}  // namespace

GridShape fit_launch(const Launch& launch, const KernelFacts& kernel, const Card& card) {
  const std::size_t block = choose_block(launch, kernel, card);
  const std::size_t blocks = groups_of(block, launch.threads);
  if (blocks > card.most_blocks) {
    throw Error(
        ErrorCode::invalid_argument,
        fmt::format("the grid of {} is too large: {} threads make {} blocks of {}, and {} "
                    "allows {}. Give each thread more work, or launch several times",
                    kernel.label, launch.threads, blocks, block, card.name, card.most_blocks));
  }
  return {static_cast<unsigned>(blocks), static_cast<unsigned>(block),
          static_cast<unsigned>(launch.shared_bytes + block * launch.shared_bytes_per_thread)};
}

}  // namespace yoke::drivers::cuda
