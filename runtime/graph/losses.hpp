// Data that a failure has lost, and telling the program when that data is its own memory.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <variant>

#include "runtime/data/data_layout.hpp"
#include "runtime/data/region.hpp"
#include "runtime/graph/failure_log.hpp"
#include "support/spin_lock.hpp"

namespace yoke::runtime {

/// The write that lost some elements. It decides which waits tell the program.
struct LostWrite {
  std::uint64_t task = 0;   ///< 0 unless it was a task that the program submitted.
  std::uint64_t group = 0;  ///< 0 for none.
  bool expected = false;    ///< The program cancelled it, and so needs no telling.

  bool operator==(const LostWrite&) const = default;
};

struct Loss {
  const Failure* cause;
  LostWrite write;

  bool operator==(const Loss&) const = default;
};

class UnreportedLosses;

/// Which elements of one whole are lost, and why. Tasks update it in dependency order as they run.
/// Safe to share.
class Losses {
 public:
  /// What a report needs to know of managed memory. The references must outlast the Losses.
  struct Owner {
    UnreportedLosses& log;
    std::uint64_t whole;
    const DataLayout& layout;
    const Region<std::monostate>& discarded;  ///< Guarded by the submit lock.
    bool is_handed_back;                      ///< By waits, and not only by the drop.
  };

  Losses() = default;
  Losses(const Losses&) = delete;
  Losses& operator=(const Losses&) = delete;
  ~Losses();

  /// Has each loss reported to the program. Call it before the first task.
  void report_to(const Owner& owner) { owner_.emplace(owner); }
  /// Requires the submit lock.
  void note_dropped() { dropped_ = true; }

  /// The earliest, or null if none of the elements is lost.
  const Failure* cause(const Box& box) {
    return any_.load(std::memory_order_acquire) ? find_cause(box) : nullptr;
  }
  bool cover(const Box& box);
  /// With no cause, the elements are good again.
  void set(const Box& box, const Failure* cause, const LostWrite& write = {}) {
    if (cause != nullptr || any_.load(std::memory_order_acquire)) assign(box, cause, write);
  }
  /// For a call that is about to throw because these elements are lost.
  void note_reported(const Box& box);

 private:
  friend class UnreportedLosses;

  const Failure* find_cause(const Box& box);
  void assign(const Box& box, const Failure* cause, const LostWrite& write);
  /// Removes the unreported losses that `take` accepts, and those of discarded elements. Returns
  /// whether any is left.
  bool take_unreported(const std::function<bool(const Box&, const Loss&)>& take);
  [[nodiscard]] std::string name() const;

  std::atomic<bool> any_{false};
  SpinLock lock_;
  Region<const Failure*> lost_;
  Region<Loss> unreported_;
  std::optional<Owner> owner_;
  bool dropped_ = false;
  bool was_listed_ = false;
};

/// The losses in one runtime's managed memory that no call has yet told the program of.
class UnreportedLosses {
 public:
  /// What one call answers for.
  struct Scope {
    /// Whether that includes a loss of these elements of a whole.
    std::function<bool(std::uint64_t whole, const Box&, const LostWrite&)> includes;
    bool hands_back;     ///< If not, memory that is still managed can be told of later,
    bool throws_anyway;  ///< unless that takes no error of its own.
  };

  struct Report {
    std::string text;  ///< "managed data is lost (shape 512x512 at 0x7f31c0a00010)".
    const Failure* cause;
  };

  [[nodiscard]] bool empty() const { return !any_.load(); }
  /// Names the lost data in the scope, which then counts as reported. Requires the submit lock.
  std::optional<Report> take(const Scope& scope);

 private:
  friend class Losses;

  /// A loss whose whole is gone.
  struct Orphan {
    std::uint64_t whole;
    std::string name;
    Box box;
    Loss loss;
  };

  void add(Losses& losses);
  void adopt(Losses& ending);

  std::atomic<bool> any_{false};
  std::mutex mutex_;
  std::map<std::uint64_t, Losses*> wholes_;
  std::list<Orphan> orphans_;
};

}  // namespace yoke::runtime
