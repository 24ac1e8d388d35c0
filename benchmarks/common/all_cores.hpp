// Loops for filling inputs and checking results, which use none of the runtimes being measured.
#pragma once

#include <cstddef>
#include <functional>

namespace bench {

/// Calls `body` with each index below `count`. It must not throw.
void for_each_index(std::size_t count, const std::function<void(std::size_t)>& body);

bool holds_for_each_index(std::size_t count, const std::function<bool(std::size_t)>& condition);

}  // namespace bench
