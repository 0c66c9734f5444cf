#include "tools/sardonyx/debugging/profile.h"

#include <fmt/format.h>

#include <algorithm>

#include "sardonyx/error.h"
#include "sardonyx/inspection.h"
#include "tools/sardonyx/support/console.h"
#include "tools/sardonyx/support/text.h"

namespace sardonyx::tools {
namespace {

using NodeFlops = std::map<std::string, std::int64_t>;

NodeFlops count_flops(const Model& model, const std::vector<NamedValue>& inputs) {
  ShapeQuery query;
  for (const auto& [name, value] : inputs) {
    if (!value.is_tensor()) continue;
    std::vector<Dimension>& shape = query.shapes[name];
    for (const std::int64_t size : value.shape()) shape.push_back({.size = size});
  }
  try {
    return inspect(model, query).node_flops;
  } catch (const Error& error) {
    print_diagnostic("warning", fmt::format("cannot count FLOPs: {}", error.what()));
    return {};
  }
}

// A node that a pass made has no count. Its work is that of the model's nodes which the step also lists.
std::optional<double> flops_of(const Step& step, const NodeFlops& counts) {
  std::optional<double> flops = step.nodes.empty() ? std::optional(0.0) : std::nullopt;
  for (const std::string& node : step.nodes) {
    if (const auto count = counts.find(node); count != counts.end())
      flops = flops.value_or(0) + static_cast<double>(count->second);
  }
  return flops;
}

Json number_or_null(std::optional<double> number) { return number ? Json(*number) : Json(nullptr); }

}  // namespace

Profile::Profile(const Model& model, const Program& program, const std::vector<NamedValue>& inputs,
                 std::size_t max_memory, int runs) {
  const NodeFlops counts = count_flops(model, inputs);
  StepLog log;
  Session session = program.session(log.session_options(max_memory));
  session.run(inputs);
  log.reset_counts();
  for (int i = 0; i < runs; ++i) {
    log.begin_run();
    session.run(inputs);
  }
  for (const StepRecord& record : log.records()) {
    steps_.push_back({record.step, 1, record.milliseconds / runs, flops_of(record.step, counts)});
    add_to_kernel(steps_.back());
    total_ += steps_.back().milliseconds;
  }
  std::ranges::stable_sort(kernels_, std::greater(), &Row::milliseconds);
}

void Profile::add_to_kernel(const Row& row) {
  auto kernel = std::ranges::find_if(kernels_, [&](const Row& other) {
    return other.step.backend == row.step.backend && other.step.kernel == row.step.kernel;
  });
  if (kernel == kernels_.end())
    kernel = kernels_.insert(kernel, Row{Step{row.step.backend, row.step.kernel}});
  ++kernel->steps;
  kernel->milliseconds += row.milliseconds;
  kernel->flops = kernel->flops && row.flops ? std::optional(*kernel->flops + *row.flops) : std::nullopt;
}

std::optional<double> Profile::Row::gflops_per_second() const {
  return flops && milliseconds > 0 ? std::optional(*flops / milliseconds / 1e6) : std::nullopt;
}

void Profile::print() const {
  print_line("\n       ms   share  GFLOP/s  step");
  for (const Row& row : steps_) {
    std::vector<std::string> words = title_words(row.step);
    if (!row.step.nodes.empty()) words.push_back(printable(row.step.nodes.front()));
    print_line(wrap(columns(row), words));
  }
  print_line("\n       ms   share  GFLOP/s  steps  backend    kernel");
  for (const Row& row : kernels_) {
    print_line(fmt::format("{}{:5}  {:11}{}", columns(row), row.steps, row.step.backend,
                           printable(row.step.kernel)));
  }
}

Json::Members Profile::json_members() const {
  std::vector<Json> steps;
  steps.reserve(steps_.size());
  for (const Row& row : steps_) steps.push_back(to_json(tools::json_members(row.step), row));
  std::vector<Json> kernels;
  kernels.reserve(kernels_.size());
  for (const Row& row : kernels_) {
    kernels.push_back(
        to_json({{"backend", row.step.backend}, {"kernel", row.step.kernel}, {"steps", row.steps}}, row));
  }
  return {{"steps", Json::array(steps)}, {"kernels", Json::array(kernels)}};
}

Json Profile::to_json(Json::Members members, const Row& row) const {
  members.emplace_back("ms", row.milliseconds);
  members.emplace_back("share", share(row));
  members.emplace_back("flops", number_or_null(row.flops));
  members.emplace_back("gflops_per_second", number_or_null(row.gflops_per_second()));
  return Json::object(members);
}

std::string Profile::columns(const Row& row) const {
  const double rate = row.gflops_per_second().value_or(0);
  return fmt::format("{:9.3f}  {:5.1f}%  {:>7}  ", row.milliseconds, 100 * share(row),
                     rate > 0 ? fmt::format("{:.1f}", rate) : "");
}

}  // namespace sardonyx::tools
