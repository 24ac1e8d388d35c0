#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "runtime/mpi/record.hpp"

namespace yoke::mpi::detail {

/// What skipping a task needs of a Record that has no copies and no open reduction. These lie side
/// by side, so that they stay in the cache when the Records would not.
struct Brief {
  std::uint32_t short_id;
  int owner : 30;
  bool may_have_copies : 1;
  bool may_be_reduced : 1;
};
static_assert(sizeof(Brief) == 8);

/// Makes Records in aligned blocks, so that a Record's address alone gives its pool and its Brief.
/// Once there are many, they are in huge pages, to spare the TLB. Any thread may call `destroy`.
class RecordPool {
 public:
  RecordPool() = default;
  RecordPool(const RecordPool&) = delete;
  RecordPool& operator=(const RecordPool&) = delete;

  /// Throws std::bad_alloc.
  [[nodiscard]] Record* make(Record record);
  void destroy(Record* record) noexcept;

  /// These two take a Record that some pool made.
  [[nodiscard]] bool has(const Record* record) const { return block_of(record).pool == this; }
  [[nodiscard]] static Brief& brief_of(const Record* record) {
    Block& block = block_of(record);
    const auto offset = reinterpret_cast<const std::byte*>(record) - block.records.data();
    return block.briefs[static_cast<std::size_t>(offset) / sizeof(Record)];
  }

 private:
  static constexpr std::size_t kBlockBytes = std::size_t{2} << 20U;  ///< A huge page.
  static constexpr std::size_t kPerBlock = kBlockBytes / (sizeof(Record) + sizeof(Brief)) - 1;

  struct alignas(kBlockBytes) Block {
    const RecordPool* pool;
    std::array<Brief, kPerBlock> briefs;
    alignas(Record) std::array<std::byte, kPerBlock * sizeof(Record)> records;
  };
  static_assert(sizeof(Block) == kBlockBytes);

  struct Vacancy {
    Vacancy* next;
  };

  static Block& block_of(const Record* record) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return *reinterpret_cast<Block*>(reinterpret_cast<std::uintptr_t>(record) & ~(kBlockBytes - 1));
  }
  void* take_room();

  std::mutex mutex_;
  std::vector<std::unique_ptr<Block>> blocks_;
  std::size_t used_in_last_ = kPerBlock;
  Vacancy* vacant_ = nullptr;
};

}  // namespace yoke::mpi::detail
