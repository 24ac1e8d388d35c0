#include "analysis/report/output.hpp"
#include "analysis/report/report.hpp"
#include "analysis/trace/reader.hpp"
#include "tools/commands.hpp"

namespace yoke::tool {

void write_report(const ReportOptions& options) {
  const report::Output output(options.output, options.trace);
  const trace::Trace trace = trace::read_trace(options.trace);
  const report::Report report(trace, options.trace);
  if (options.as_dot) {
    output.write(to_dot(report));
  } else if (options.as_json) {
    output.write(to_json(report));
  } else {
    output.write(options.output ? to_html(report) : to_text(report));
  }
}

}  // namespace yoke::tool
