// What the checking mode does around a CUDA body, on the body's thread. All wait for the stream,
// and throw an Error if it has failed.
#pragma once

#include <functional>

#include "drivers/transfer.hpp"
#include "yoke/gpu.hpp"

namespace yoke::drivers::cuda {

void copy_and_wait(Gpu& gpu, const Transfer& transfer);

void call_and_wait(Gpu& gpu, const std::function<void()>& body);

/// Calls the body with the default streams barred, for every thread. Returns false if they were
/// used, or the whole device was waited for: that call has then had no effect, and what the body
/// threw is dropped.
bool call_without_default_streams(Gpu& gpu, const std::function<void()>& body);

}  // namespace yoke::drivers::cuda
