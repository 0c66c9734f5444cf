// Bilinear GridSample of float32 images. The corners of some points are found once, and then serve every
// channel.
#include <algorithm>
#include <array>
#include <cmath>

#include "backends/onednn/bind/claimers.h"
#include "backends/onednn/kernels/thread_local.h"
#include "core/threads/parallel.h"
#include "ops/nn/sampling.h"

namespace sardonyx::onednn {
namespace {

using ops::GridSample;

constexpr int64_t kPointsAtOnce = 2048;
constexpr int64_t kFloatsInCacheLine = 16;

/// The two neighbours along one axis. One that does not count has a weight of 0.
struct Neighbours {
  std::array<std::int32_t, 2> index;
  std::array<float, 2> weight;
};

Neighbours neighbours_of(const GridSample& op, double coordinate, double size) {
  const double exact =
      op.align_corners ? (coordinate + 1) * (size - 1) / 2 : ((coordinate + 1) * size - 1) / 2;
  if (std::isnan(exact)) return {{0, 0}, {NAN, 0}};
  const double x = op.padding == GridSample::Padding::Border ? std::clamp(exact, 0.0, size - 1)
                                                             : std::clamp(exact, -1.0, size);
  const int low = static_cast<int>(x + 1) - 1, last = static_cast<int>(size) - 1;
  const auto weight = [&](int index, double share) {
    return index >= 0 && index <= last ? static_cast<float>(share) : 0.F;
  };
  return {{std::clamp(low, 0, last), std::clamp(low + 1, 0, last)},
          {weight(low, low + 1 - x), weight(low + 1, x - low)}};
}

struct Corners {
  std::array<std::int32_t, 4> offset;
  std::array<float, 4> weight;
};

struct CornersOfPoints : GrowingBuffer {};

Corners corners_of(const GridSample& op, const float* point, const Shape& shape) {
  const Neighbours across = neighbours_of(op, point[0], static_cast<double>(shape[3])),
                   down = neighbours_of(op, point[1], static_cast<double>(shape[2]));
  Corners corners;
  for (int i = 0; i < 4; ++i) {
    const float row = down.weight[i / 2], column = across.weight[i % 2];
    corners.offset[i] = static_cast<std::int32_t>(down.index[i / 2] * shape[3] + across.index[i % 2]);
    corners.weight[i] = row == 0 || column == 0 ? 0 : row * column;
  }
  return corners;
}

float blend(const float* plane, const Corners& at) {
  const auto term = [&](int i) { return at.weight[i] * plane[at.offset[i]]; };
  float sum = (term(0) + term(1)) + (term(2) + term(3));
  if (!std::isnan(sum)) return sum;
  // A corner that does not count may hold an infinity.
  sum = 0;
  for (int i = 0; i < 4; ++i) sum += at.weight[i] != 0 ? term(i) : 0;
  return sum;
}

/// Points jump about, so the CPU cannot foresee what they need of the next plane. It is fetched, unless
/// `next` is 0.
void sample_plane(const float* plane, std::span<const Corners> points, int64_t next, float* to) {
  for (int64_t i = 0; i < std::ssize(points); ++i) {
    if (i * kFloatsInCacheLine < next) __builtin_prefetch(plane + next + i * kFloatsInCacheLine);
    to[i] = blend(plane, points[i]);
  }
}

void sample(const GridSample& op, const KernelCall& call) {
  const Shape& shape = call.input(0).shape();
  const int64_t channels = shape[1], plane = shape[2] * shape[3],
                points = call.input(1).size() / 2 / shape[0];
  const int64_t blocks = std::max(ceil_div(points, kPointsAtOnce), ceil_div(worker_count(), shape[0]));
  parallel_for(
      shape[0] * blocks, grain_for(4 * channels * ceil_div(points, blocks)), [&](int64_t begin, int64_t end) {
        auto* corners = for_this_thread<CornersOfPoints>().at_least<Corners>(kPointsAtOnce);
        for (int64_t task = begin; task < end; ++task) {
          const int64_t image = task / blocks, first = task % blocks * points / blocks,
                        count = (task % blocks + 1) * points / blocks - first;
          const float* grid = input_floats(call, 1) + 2 * (image * points + first);
          for (int64_t i = 0; i < count; ++i) corners[i] = corners_of(op, grid + 2 * i, shape);
          for (int64_t channel = image * channels; channel < (image + 1) * channels; ++channel) {
            const bool fetches = channel + 1 < shape[0] * channels && plane <= count * kFloatsInCacheLine;
            sample_plane(input_floats(call, 0) + channel * plane, {corners, corners + count},
                         fetches ? plane : 0, output_floats(call) + channel * points + first);
          }
        }
      });
}

}  // namespace

void claim_grid_sample(Planner& planner, const Node& node) {
  if (!planner.is_float(node.inputs[1])) return planner.refuse(node, "its grid is not float32");
  const auto& op = node.op->as<GridSample>();
  const Shape& shape = planner.shape(node.inputs[0]);
  if (shape.size() != 4 || shape[2] * shape[3] > (1 << 30) || op.mode != ops::Interpolation::Linear ||
      op.padding == GridSample::Padding::Reflection)
    return planner.refuse(node, "it is not bilinear, reflects, or has very large images");
  Claim claim = claim_as_it_is(node, "grid_sample");
  claim.run = [&op](const KernelCall& call) { sample(op, call); };
  planner.add(std::move(claim));
}

}  // namespace sardonyx::onednn
