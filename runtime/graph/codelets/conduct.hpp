#pragma once

#include <optional>

namespace yoke::runtime {

/// What a binding may ask of all the tasks of one of its codelets.
struct Conduct {
  bool operator==(const Conduct&) const = default;

  /// The one CPU worker that runs them, if they run on a core.
  std::optional<unsigned> core{};
  /// On a GPU they keep to so many streams, from `first_stream` on, and have no children. On side
  /// streams their bodies are called as pure ones are. With 0 they are like any others.
  unsigned streams = 0;
  unsigned first_stream = 0;
  /// Destroying their arguments calls the program back. So it happens where `on_end` callbacks run,
  /// and holds up no other task.
  bool arguments_call_back = false;
  /// Their bodies are an interpreter's. A call then costs many launches, and holds up the thread
  /// that submits, so a replay is worth more.
  bool is_interpreted = false;
};

}  // namespace yoke::runtime
