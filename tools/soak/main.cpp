// Shows whether a session's memory levels off while the shapes of its inputs keep changing.
//
// The last symbolic axis of each input takes a seeded size from 1 to 500, and any other is 1.
#include <fmt/format.h>
#include <sardonyx/sardonyx.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <random>
#include <stdexcept>

namespace sardonyx {
namespace {

constexpr int kRuns = 10000;
constexpr int kShapes = 500;
constexpr double kMebibyte = 1 << 20;

Tensor zeros_for(const ValueInfo& input, std::int64_t size) {
  if (!input.shape) throw std::runtime_error(fmt::format("input {:?} has no declared shape", input.name));
  Shape shape(input.shape->size());
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    const std::optional<std::int64_t> fixed = (*input.shape)[axis].size;
    shape[axis] = fixed ? *fixed : std::exchange(size, 1);
  }
  return {input.type.element, shape};
}

double resident_mebibytes() {
  double mapped_pages = 0;
  double resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return resident_pages * static_cast<double>(sysconf(_SC_PAGESIZE)) / kMebibyte;
}

void soak(const Model& model) {
  Session session = model.compile().session();
  std::mt19937 engine(1);
  fmt::print("  runs  resident MiB  arena MiB\n");
  for (int run = 1; run <= kRuns; ++run) {
    const auto size = static_cast<std::int64_t>(1 + engine() % kShapes);
    std::vector<NamedValue> inputs;
    for (const ValueInfo& input : model.inputs()) inputs.push_back({input.name, zeros_for(input, size)});
    session.run(inputs);
    if (run % 1000 != 0 && run != 100) continue;
    fmt::print("{:6} {:13.1f} {:10.1f}\n", run, resident_mebibytes(), session.held_bytes() / kMebibyte);
  }
}

}  // namespace
}  // namespace sardonyx

int main(int argc, char** argv) try {
  if (argc != 2) throw std::runtime_error("usage: ./dev soak MODEL");
  sardonyx::soak(sardonyx::Model::load(argv[1]));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
