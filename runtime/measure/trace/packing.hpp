// Packs records into few bytes, since the cost of a trace is mostly that of writing them. A record
// lists its fields once, in a `code` function that both the Packer and the Unpacker call.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

namespace yoke::trace {

/// Task ids and times are each close to the one before, so they are stored as differences.
enum class Sequence : std::uint8_t { task, time };

class Packer {
 public:
  [[nodiscard]] std::size_t size() const { return size_; }
  /// Starts afresh, so that each batch can be unpacked alone.
  std::vector<std::uint8_t> take() {
    bytes_.resize(std::exchange(size_, 0));
    last_ = {};
    return std::exchange(bytes_, {});
  }

  template <class Record>
  [[gnu::flatten]] void add(const Record& record) {
    constexpr std::size_t kLongestNumber = 10;
    Counter counter;
    Record::code(record, counter);
    if (const std::size_t most = size_ + kLongestNumber * counter.numbers; most > bytes_.size()) {
      bytes_.resize(std::max<std::size_t>(36864, 2 * most));
    }
    // On the stack, where the bytes written cannot alias it.
    Cursor cursor{bytes_.data() + size_, last_};
    cursor.number(Record::kTag);
    Record::code(record, cursor);
    size_ = static_cast<std::size_t>(cursor.next - bytes_.data());
    last_ = cursor.last;
  }

 private:
  struct Counter {
    std::size_t numbers = 1;

    void number(auto /*given*/) { ++numbers; }
    void step(Sequence /*sequence*/, auto /*given*/) { ++numbers; }
    void length(const auto& /*list*/) { ++numbers; }
  };

  struct Cursor {
    std::uint8_t* next;
    std::array<std::uint64_t, 2> last;

    /// Seven bits a byte. Any integer or enumeration will do, but small ones are short.
    void number(auto given) {
      // NOLINTNEXTLINE(bugprone-signed-char-misuse): reading casts a negative one back.
      auto value = static_cast<std::uint64_t>(given);
      for (; value >= 0x80; value >>= 7U) *next++ = static_cast<std::uint8_t>(value | 0x80U);
      *next++ = static_cast<std::uint8_t>(value);
    }
    void step(Sequence sequence, auto given) {
      const auto value = static_cast<std::uint64_t>(given);
      const std::uint64_t change =
          value - std::exchange(last[static_cast<std::size_t>(sequence)], value);
      number((change << 1U) ^ (0 - (change >> 63U)));
    }
    void length(const auto& list) { number(list.size()); }
  };

  std::vector<std::uint8_t> bytes_;
  std::size_t size_ = 0;
  std::array<std::uint64_t, 2> last_{};
};

/// Throws a std::out_of_range if the batch is not from a Packer.
class Unpacker {
 public:
  explicit Unpacker(std::span<const std::uint8_t> batch) : rest_(batch) {}

  [[nodiscard]] bool empty() const { return rest_.empty(); }

  /// Reads all but the tag.
  template <class Record>
  Record& read(Record& record) {
    Record::code(record, *this);
    return record;
  }

  template <class T>
  void number(T& field) {
    field = static_cast<T>(next());
  }
  template <class T>
  void step(Sequence sequence, T& field) {
    const std::uint64_t folded = next();
    field = static_cast<T>(last_[static_cast<std::size_t>(sequence)] +=
                           (folded >> 1U) ^ (0 - (folded & 1U)));
  }
  void length(auto& list) {
    const std::uint64_t size = next();
    if (size > rest_.size()) throw std::out_of_range("a list is too long");
    list.resize(size);
  }

 private:
  std::uint64_t next() {
    std::uint64_t value = 0;
    std::size_t used = 0;
    do {
      if (used == rest_.size() || 7 * used >= 64) throw std::out_of_range("a number has no end");
      value |= std::uint64_t{rest_[used] & 0x7fU} << (7 * used);
    } while (rest_[used++] >= 0x80);
    rest_ = rest_.subspan(used);
    return value;
  }

  std::span<const std::uint8_t> rest_;
  std::array<std::uint64_t, 2> last_{};
};

}  // namespace yoke::trace
