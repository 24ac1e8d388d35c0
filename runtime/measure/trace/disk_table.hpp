#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <type_traits>
#include <vector>

#include "support/files.hpp"

namespace yoke::trace {

/// An array of any length in a few MiB of memory, and a file with no name. It is fast while the
/// indices stay near each other. Rows start as zeros. Failures throw std::system_error.
template <class Row>
class DiskTable {
  static_assert(std::is_trivially_copyable_v<Row>);

 public:
  explicit DiskTable(const std::filesystem::path& directory)
      : file_(open_nameless_file(directory)), pages_(kPages) {}

  Row get(std::uint64_t index) { return page_of(index).rows[index % kRowsPerPage]; }
  /// Valid until the next call.
  Row& edit(std::uint64_t index) {
    Page& page = page_of(index);
    page.changed = true;
    return page.rows[index % kRowsPerPage];
  }

 private:
  static constexpr std::size_t kRowsPerPage = 128;
  static constexpr std::size_t kPages = 509;

  struct Page {
    std::uint64_t number = 0;
    bool changed = false;
    std::vector<Row> rows;
  };

  Page& page_of(std::uint64_t index) {
    constexpr std::size_t kPageBytes = kRowsPerPage * sizeof(Row);
    const std::uint64_t number = index / kRowsPerPage;
    Page& page = pages_[number % kPages];
    if (page.number == number && !page.rows.empty()) return page;
    if (page.changed)
      write_at(file_, page.number * kPageBytes, std::as_bytes(std::span(page.rows)));
    page.rows.resize(kRowsPerPage);
    read_at(file_, number * kPageBytes, std::as_writable_bytes(std::span(page.rows)));
    page.number = number;
    page.changed = false;
    return page;
  }

  FileDescriptor file_;
  std::vector<Page> pages_;
};

}  // namespace yoke::trace
