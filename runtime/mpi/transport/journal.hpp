// The calls that every rank must make alike, and how two ranks find that they did not.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "runtime/graph/codelets/codelet_state.hpp"
#include "support/hash.hpp"

namespace yoke::mpi::detail {

enum class Call : std::uint8_t {
  manage,
  create,
  submit,
  gather,
  broadcast,
  release_copies,
  modify,
  discard,
  end_reductions,
  wait,
  wait_in_place,
  shut_down,
};

/// "wait", or `submit of codelet "gemm"`.
std::string describe(Call call, const runtime::CodeletKind* codelet);

/// A call's number, from 1, and a hash of it and of all before it.
struct Step {
  std::uint64_t position = 0;
  std::uint64_t fingerprint = 0;

  auto operator<=>(const Step&) const = default;
};

/// A rank's latest calls, in order.
struct History {
  struct Entry {
    Step step;
    std::string call;
  };

  int rank = 0;
  std::vector<Entry> entries;
};

/// Says where two ranks' calls first differ. The order of the arguments does not matter.
std::string describe_difference(const History& one, const History& other);

/// Numbers and hashes this rank's calls, and remembers the latest. One thread at a time writes it.
/// Any thread may call `progress` and `history`.
class Journal {
 public:
  static constexpr std::size_t kRemembered = 8192;

  struct Progress {
    std::uint64_t ended = 0;  ///< Every transfer of the calls up to here has been announced.
    Step latest;              ///< The last one begun, or nothing if that changed meanwhile.

    /// Whether a transfer of that step, which has not been announced, never will be.
    [[nodiscard]] bool rules_out(Step step) const {
      return step.position <= ended || (step.position == latest.position && step != latest);
    }
  };

  /// The step that this call would be, if it came next.
  [[nodiscard]] Step next(Call call, std::uint64_t details) const {
    const std::uint64_t call_hash = mix_hash(0, static_cast<std::uint64_t>(call));
    return {current_.position + 1, mix_hash(current_.fingerprint, call_hash + details)};
  }
  void begin(Call call, const runtime::CodeletKind* codelet, std::uint64_t details) {
    const Step step = next(call, details);
    current_ = step;
    Slot& slot = slots_[step.position % kRemembered];
    slot.fingerprint.store(step.fingerprint, std::memory_order_release);
    slot.codelet.store(codelet, std::memory_order_release);
    slot.call.store(call, std::memory_order_release);
    begun_.store(step.position, std::memory_order_release);
  }
  void end() { ended_.store(current_.position, std::memory_order_release); }

  [[nodiscard]] Step current() const { return current_; }
  [[nodiscard]] std::string describe_current() const;

  [[nodiscard]] Progress progress() const;
  [[nodiscard]] History history(int rank) const;

 private:
  struct Slot {
    std::atomic<std::uint64_t> fingerprint{0};
    std::atomic<const runtime::CodeletKind*> codelet{nullptr};
    std::atomic<Call> call{};
  };

  Step current_;
  std::atomic<std::uint64_t> begun_{0};
  std::atomic<std::uint64_t> ended_{0};
  std::array<Slot, kRemembered> slots_;
};

}  // namespace yoke::mpi::detail
