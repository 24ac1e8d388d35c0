// The JSON form of the records, as docs/model-files.md specifies it.
#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>

#include "perfmodels/store/records.hpp"

namespace yoke::perf {

inline constexpr int kFormatVersion = 1;
inline constexpr const char* kCodeletFormat = "yoke-codelet";
inline constexpr const char* kBusFormat = "yoke-bus";
inline constexpr const char* kExportFormat = "yoke-export";

inline constexpr std::size_t kMostFileBytes = std::size_t{16} << 20U;
inline constexpr std::size_t kMostExportBytes = std::size_t{256} << 20U;
inline constexpr double kMostMeasurement = 1e15;

/// The text is not a record of the expected kind.
class DamagedFile : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The file may be a good one, but this process cannot read it: it must be left alone.
class ForeignFile : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

std::string encode(const CodeletRecord& record);
std::string encode(const BusRecord& record);
/// As an export, whose entries also have their means.
std::string encode(const Collection& collection);

void decode(std::string_view text, CodeletRecord& record);
void decode(std::string_view text, BusRecord& record);
/// Takes any of the three formats.
void decode(std::string_view text, Collection& collection);

}  // namespace yoke::perf
