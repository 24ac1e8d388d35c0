// This program replaces the C library's calls that change files, so that a test can step into a
// save. `flock`, `lockf` and the locks of `fcntl` always fail, as on a file system without them.
#pragma once

#include <functional>
#include <string_view>

namespace test {

/// Until the end of the scope, `hook` gets the name of each call that is about to change the disk,
/// and returns an errno with which to fail it, or 0. Writes are made in small pieces meanwhile.
class BeforeEachChange {
 public:
  using Hook = std::function<int(std::string_view call)>;

  explicit BeforeEachChange(Hook hook);
  BeforeEachChange(const BeforeEachChange&) = delete;
  BeforeEachChange& operator=(const BeforeEachChange&) = delete;
  ~BeforeEachChange();

 private:
  Hook hook_;
};

}  // namespace test
