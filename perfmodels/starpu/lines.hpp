#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace yoke::perf::starpu {

using Words = std::vector<std::string_view>;

/// Reads StarPU's text a line at a time, skipping comments and blank lines. Whatever it refuses is
/// a DamagedFile that names the line. `what` says what was expected.
class Lines {
 public:
  explicit Lines(std::string_view text);

  [[nodiscard]] bool at_end() const { return rest_.empty(); }
  /// Whether the last line read has no line end, and so may be incomplete.
  [[nodiscard]] bool is_line_open() const { return is_line_open_; }
  Words next(std::string_view what);
  /// Reads a line of one whole number.
  std::uint64_t next_count(std::string_view what, std::uint64_t most);
  /// Reads a line of so many figures, and ignores them.
  void skip_figures(std::string_view what, std::size_t count);

  /// These are for a word of the last line. A figure may be infinite or not a number.
  [[nodiscard]] double figure(std::string_view word, std::string_view what) const;
  [[nodiscard]] std::uint64_t whole(std::string_view word, std::string_view what,
                                    std::uint64_t most, int base = 10) const;

  [[noreturn]] void refuse(const std::string& cause) const;

 private:
  std::string_view take_line();
  void skip_comments();

  std::string_view rest_;
  std::size_t taken_ = 0;
  std::size_t last_number_ = 1;
  bool is_line_open_ = false;
};

}  // namespace yoke::perf::starpu
