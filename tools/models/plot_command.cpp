#include "analysis/report/output.hpp"
#include "tools/models/charts/plot_page.hpp"
#include "tools/models/commands.hpp"
#include "tools/models/directory.hpp"

namespace yoke::tool::models {

void plot_model(const std::string& name, const std::optional<std::string>& output) {
  const std::string page = plot_page(find_codelet(open_directory(), name));
  report::Output(output, {}).write(page);
}

}  // namespace yoke::tool::models
