#include <set>

#include "analysis/report/output.hpp"
#include "perfmodels/store/format.hpp"
#include "support/text.hpp"
#include "tools/models/commands.hpp"
#include "tools/models/csv.hpp"
#include "tools/models/directory.hpp"

namespace yoke::tool::models {

void export_models(const ExportOptions& options) {
  const perf::SamplingDirectory directory = open_directory();
  const report::Output output(options.output, {});
  const bool as_csv = options.as_csv || (!options.as_json &&
                                         lower_case(options.output.value_or("")).ends_with(".csv"));
  Failures failures;
  perf::Collection collection;
  if (options.names.empty()) {
    collection.codelets = read_codelets(directory, std::bind_front(&Failures::add, &failures));
    if (!as_csv) {
      failures.attempt(directory.bus_path(), [&] { collection.bus = directory.read_bus(); });
    }
  }
  for (const std::string& name : std::set(options.names.begin(), options.names.end())) {
    collection.codelets.push_back(find_codelet(directory, name));
  }
  output.write(as_csv ? csv_of(collection.codelets) : encode(collection));
  failures.throw_if_any("exported");
}

}  // namespace yoke::tool::models
