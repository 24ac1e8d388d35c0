#pragma once

#include <filesystem>

#include "support/files.hpp"

namespace yoke::trace {

/// A trace's file, open and empty.
struct TraceFile {
  std::filesystem::path path;
  FileDescriptor descriptor;
  /// For the notes: the same file, to read and write, unless it is a pipe or a device.
  FileDescriptor notes;
  std::filesystem::path scratch_directory;  ///< Beside it if that can be written.
};

/// Replaces the file at `wanted`. If this process has already traced there, or another is doing so,
/// `run.json` becomes `run-2.json`, and so on. Throws a std::system_error.
TraceFile claim_trace_file(const std::filesystem::path& wanted);

}  // namespace yoke::trace
