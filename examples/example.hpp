// What the examples share: sizes from the command line, errors, and a verdict.
#pragma once

#include <charconv>
#include <cstddef>
#include <exception>
#include <functional>
#include <iostream>
#include <new>
#include <optional>
#include <string>
#include <vector>

struct SizeArgument {
  const char* name;
  std::size_t fallback;
  std::size_t most = std::size_t{1} << 36U;
  std::size_t least = 1;
  bool odd = false;

  [[nodiscard]] bool allows(std::size_t size) const {
    return size >= least && size <= most && (!odd || size % 2 == 1);
  }
};

/// A file to write, which follows the sizes.
struct PathArgument {
  const char* name;
  const char* fallback;
};

using Sizes = std::vector<std::size_t>;

inline void print_usage(const char* program, const std::vector<SizeArgument>& arguments,
                        const std::optional<PathArgument>& path) {
  std::cerr << "usage: " << program;
  for (const SizeArgument& argument : arguments) std::cerr << " [" << argument.name << ']';
  if (path) std::cerr << " [" << path->name << ']';
  for (const auto& [name, fallback, most, least, odd] : arguments) {
    std::cerr << "\n  " << name << (odd ? ": an odd" : ": a whole") << " number from " << least
              << " to " << most << ", by default " << fallback;
  }
  if (path) std::cerr << "\n  " << path->name << ": a file to write, by default " << path->fallback;
  std::cerr << '\n';
}

/// Returns the exit status: 0 if `example` found its result right, 1 if not or on an error, and 2
/// for a bad command line.
inline int run_example(int argc, char** argv, const std::vector<SizeArgument>& arguments,
                       const std::optional<PathArgument>& path,
                       const std::function<bool(const Sizes&, const std::string&)>& example) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  bool valid = words.size() <= arguments.size() + (path ? 1 : 0);
  Sizes sizes;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    std::size_t& size = sizes.emplace_back(arguments[i].fallback);
    if (i >= words.size()) continue;
    const char* const last = words[i].data() + words[i].size();
    const auto [end, error] = std::from_chars(words[i].data(), last, size);
    valid = valid && error == std::errc() && end == last && arguments[i].allows(size);
  }
  if (!valid) {
    print_usage(argv[0], arguments, path);
    return 2;
  }
  std::string file;
  if (path) file = words.size() > arguments.size() ? words.back() : path->fallback;
  try {
    const bool right = example(sizes, file);
    std::cout << (right ? "result: correct\n" : "result: WRONG\n");
    return right ? 0 : 1;
  } catch (const std::bad_alloc&) {
    std::cerr << "error: there is not enough memory for this size\n";
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
  }
  return 1;
}

/// The same for an example that writes no file.
inline int run_example(int argc, char** argv, const std::vector<SizeArgument>& arguments,
                       bool (*example)(const Sizes&)) {
  return run_example(argc, argv, arguments, std::nullopt,
                     [=](const Sizes& sizes, const std::string&) { return example(sizes); });
}
