// The subcommands of `yoke`. Each throws a std::exception whose text is for the user.
#pragma once

#include <string>
#include <vector>

namespace yoke::tool {

void show_machine();
void list_models();
void show_model(const std::string& name, bool as_json);

/// Measures the bus and the codelets of the `vector_scal` and `block` examples.
void calibrate_builtin(unsigned max_runs);
/// Reruns a program until its models settle, and throws if they have not within `max_runs`.
void calibrate_program(const std::vector<std::string>& command, unsigned max_runs);

}  // namespace yoke::tool
