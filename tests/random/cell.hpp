#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tests/random/bench.hpp"
#include "tests/random/dice.hpp"
#include "tests/random/oracle.hpp"
#include "tests/random/piece.hpp"

namespace test {

/// Data of a random shape and origin, the handles to it and to its parts, and its oracle. A token's
/// cell has one word that the runtime does not know of, and that only the token's order protects.
class Cell {
 public:
  using Action = std::function<void()>;

  Cell(const Bench& bench, Dice& dice);
  Cell(const Bench& bench, Dice& dice, Kind kind);
  Cell(const Cell&) = delete;
  Cell& operator=(const Cell&) = delete;
  ~Cell() = default;

  Oracle& oracle() { return oracle_; }
  [[nodiscard]] Word* token_word() { return pageable_.data(); }
  [[nodiscard]] bool lives_on_gpu() const { return home_ == Home::device; }

  /// Pieces stay valid until the next `cut_again`, `drop_whole` or `drop_and_check`.
  const Piece& any_piece(Dice& dice) const;
  /// Null if there is none.
  const Partition* any_partition(Dice& dice) const;
  void cut_again(Dice& dice);
  /// Leaves the parts, if there are any, to keep the data alive.
  void drop_whole();

  /// These take a guard, check what it shows, and call `meanwhile` before they let it go.
  void read(const Piece& piece, const Action& meanwhile = {});
  void modify(const Piece& piece, Word salt, const Action& meanwhile = {});
  void discard(const Piece& piece);
  /// For just after a wait has handed the piece back: checks it in the program's memory, with no
  /// guard, and may write it there.
  void use_directly(const Piece& piece, Dice& dice);
  /// Drops every handle, and checks what they leave behind.
  void drop_and_check(Dice& dice);

  /// Adds to the history that comes with each report.
  void note(std::string event);
  void report(const std::string& finding) const;

 private:
  enum class Home { pageable, pinned, device, runtime };
  struct Shape {
    Kind kind;
    Home home;
    std::vector<Region> regions;
  };

  static Shape random_shape(const Bench& bench, Dice& dice, Kind kind);
  Cell(const Bench& bench, Dice& dice, const Shape& shape);
  Word* fill_home();
  void check(const Piece& piece, const Arrays<const Word>& actual) const;
  void check_home() const;

  const Bench& bench_;
  Home home_;
  Oracle oracle_;
  std::deque<std::string> history_;
  std::string description_;
  std::vector<Word> pageable_;
  std::vector<Word, yoke::PinnedAllocator<Word>> pinned_;
  std::unique_ptr<Word, void (*)(Word*)> on_real_gpu_{nullptr, free_on_device};
  // After the memory, so that they are dropped first.
  std::optional<Piece> whole_;
  std::vector<Partition> partitions_;
};

}  // namespace test
