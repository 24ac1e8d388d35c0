#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <span>

#include "runtime/measure/trace/vocabulary.hpp"
#include "support/files.hpp"

namespace yoke::trace {

/// Turns a file of a Spool's batches into the events that follow a trace's first lines, and writes
/// them to `output`. It joins each task's submission with its run. Its memory grows with the data
/// that is alive at once, and not with the tasks.
///
/// `evictions` is by GPU. Without it the notes are those of a program that was killed, so the
/// events get no end, and nothing that is for viewers alone. Throws a std::system_error, or a
/// std::out_of_range for records that no runtime wrote.
void transcribe(const FileDescriptor& notes, const Setup& setup,
                std::optional<std::span<const std::size_t>> evictions,
                const std::filesystem::path& scratch_directory, const FileDescriptor& output);

}  // namespace yoke::trace
