// The JSON form of the records, as docs/models.md specifies it.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include "perfmodels/records.hpp"

namespace yoke::perf {

inline constexpr int kFormatVersion = 1;

/// The text is not a record of the expected kind.
class DamagedFile : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The text may be a good record, but of a version that this release does not know.
class UnknownVersion : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

std::string encode(const CodeletRecord& record);
std::string encode(const BusRecord& record);
void decode(std::string_view text, CodeletRecord& record);
void decode(std::string_view text, BusRecord& record);

}  // namespace yoke::perf
