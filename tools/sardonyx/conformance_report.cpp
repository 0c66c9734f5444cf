#include "tools/sardonyx/conformance_report.h"

#include <fmt/format.h>

#include "tools/sardonyx/support/text.h"

namespace sardonyx::tools {
namespace {

std::string junit_case(const conformance::Result& result) {
  std::string body;
  if (result.failure) body += fmt::format("<failure message=\"{}\"/>", xml_text(*result.failure));
  if (result.exception)
    body += fmt::format("<system-out>Exception: {}</system-out>", xml_text(*result.exception));
  return fmt::format("  <testcase classname=\"{}\" name=\"{}\" time=\"{:.6f}\">{}</testcase>\n",
                     xml_text(canonical(result.test.folder).parent_path().filename().string()),
                     xml_text(result.test.name), result.seconds, body);
}

Json json_case(const conformance::Result& result) {
  Json::Members members{{"name", result.test.name},
                        {"status", result.failure ? "failed" : "passed"},
                        {"path", result.test.folder.string()},
                        {"onednn_nodes", result.onednn_nodes},
                        {"seconds", result.seconds}};
  if (result.failure) members.emplace_back("message", *result.failure);
  if (result.exception) members.emplace_back("exception", *result.exception);
  return Json::object(members);
}

}  // namespace

void ConformanceReport::add(conformance::Result result) {
  ++(result.failure ? failed_ : passed_);
  if (!result.failure && result.exception) ++excepted_;
  nodes_ += result.nodes;
  onednn_nodes_ += result.onednn_nodes;
  seconds_ += result.seconds;
  results_.push_back(std::move(result));
}

std::string ConformanceReport::summary() const {
  return fmt::format(
      "{} of {} passed ({} by a rule of the exceptions file), {} failed\n"
      "{} of {} ran on the oneDNN backend; {:.1f} s in all",
      passed_, counted(passed_ + failed_, "case"), excepted_, failed_, onednn_nodes_, counted(nodes_, "node"),
      seconds_);
}

Json ConformanceReport::json() const {
  std::vector<Json> cases;
  cases.reserve(results_.size());
  for (const conformance::Result& result : results_) cases.push_back(json_case(result));
  return Json::object({{"passed", passed_},
                       {"failed", failed_},
                       {"excepted", excepted_},
                       {"nodes", nodes_},
                       {"onednn_nodes", onednn_nodes_},
                       {"cases", Json::array(cases)}});
}

std::string ConformanceReport::junit() const {
  std::string xml = fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
      "<testsuite name=\"conformance\" tests=\"{}\" failures=\"{}\" errors=\"0\" time=\"{:.3f}\">\n"
      "  <properties><property name=\"excepted\" value=\"{}\"/></properties>\n",
      results_.size(), failed_, seconds_, excepted_);
  for (const conformance::Result& result : results_) xml += junit_case(result);
  return xml + "</testsuite>\n";
}

}  // namespace sardonyx::tools
