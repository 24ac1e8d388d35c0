// What the examples share: sizes from the command line, errors, and a verdict.
#pragma once

#include <charconv>
#include <cstddef>
#include <exception>
#include <iostream>
#include <new>
#include <string>
#include <vector>

struct SizeArgument {
  const char* name;
  std::size_t fallback;
  std::size_t most = std::size_t{1} << 36U;
};

using Sizes = std::vector<std::size_t>;

/// Returns the exit status: 0 if `example` found its result right, 1 if not or on an error, and 2
/// for a bad command line.
inline int run_example(int argc, char** argv, const std::vector<SizeArgument>& arguments,
                       bool (*example)(const Sizes&)) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  bool valid = words.size() <= arguments.size();
  Sizes sizes;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    std::size_t& size = sizes.emplace_back(arguments[i].fallback);
    if (i >= words.size()) continue;
    const char* const last = words[i].data() + words[i].size();
    const auto [end, error] = std::from_chars(words[i].data(), last, size);
    valid = valid && error == std::errc() && end == last && size > 0 && size <= arguments[i].most;
  }
  if (!valid) {
    std::cerr << "usage: " << argv[0];
    for (const SizeArgument& argument : arguments) std::cerr << " [" << argument.name << ']';
    for (const auto& [name, fallback, most] : arguments) {
      std::cerr << "\n  " << name << ": a whole number from 1 to " << most << ", by default "
                << fallback;
    }
    std::cerr << '\n';
    return 2;
  }
  try {
    const bool right = example(sizes);
    std::cout << (right ? "result: correct\n" : "result: WRONG\n");
    return right ? 0 : 1;
  } catch (const std::bad_alloc&) {
    std::cerr << "error: there is not enough memory for this size\n";
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
  }
  return 1;
}
