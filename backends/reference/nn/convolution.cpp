// Convolutions as matrix products: for each image and group, the weights times the patch matrix (see
// patches.h), which is read a block at a time and never exists as a whole.
#include "ops/nn/convolution.h"

#include <algorithm>
#include <cmath>
#include <complex>

#include "backends/reference/families.h"
#include "backends/reference/math/matrix_product.h"
#include "backends/reference/nn/deformed_patches.h"
#include "backends/reference/nn/patches.h"
#include "backends/reference/quantization/quantized_product.h"
#include "backends/reference/repeated.h"
#include "core/real_parts.h"
#include "core/threads/parallel.h"
#include "core/type_set.h"

namespace sardonyx::reference {
namespace {

ops::Window window_of(const ops::Conv& op, const Tensor& x, const Tensor& w) {
  return ops::resolve_window(op.window, ops::spatial(x.shape()), ops::spatial(w.shape()));
}

/// One value per output channel, from a tensor that has as many or just one. Zeros when it is absent.
template <class T>
std::vector<T> per_channel(const KernelCall& call, int input) {
  const int64_t channels = call.output(0).shape()[1];
  if (!call.has_input(input)) return std::vector<T>(channels);
  const Tensor& values = call.input(input);
  return values.size() == channels ? widen<T>(values) : std::vector<T>(channels, scalar_of<T>(values));
}

/// `(plane, tap, first, to)` reads part of a row of the patch matrix. `plane` counts the channels of all
/// images.
template <class T>
using PatchReader = FunctionRef<void(int64_t, int64_t, int64_t, std::span<T>)>;
/// `(channel, offset, sums)` receives sums of one channel, which belong at `offset` in the output.
template <class T>
using Store = FunctionRef<void(int64_t, int64_t, std::span<T>)>;

template <class T>
void multiply_patches(int64_t groups, const Tensor& w, PatchReader<T> read, Store<T> store,
                      const KernelCall& call) {
  const Shape& y = call.output(0).shape();
  const int64_t channels = w.shape()[1], taps = element_count(ops::spatial(w.shape()));
  const ProductSizes sizes{y[0] * groups, y[1] / groups, channels * taps, element_count(ops::spatial(y))};
  const auto read_weights = [&](MatrixPosition at, std::span<T> to) {
    at.matrix %= groups;
    widen(w, at.offset(sizes.rows, sizes.depth), to);
  };
  const auto read_image = [&](const MatrixPosition& at, std::span<T> to) {
    read(at.matrix * channels + at.row / taps, at.row % taps, at.column, to);
  };
  multiply<T>(sizes, {read_weights}, {read_image}, [&](const MatrixPosition& at, std::span<T> sums) {
    call.context().check_cancelled();
    store(at.matrix % groups * sizes.rows + at.row, at.offset(sizes.rows, sizes.columns), sums);
  });
}

template <class T>
void convolve(const ops::Conv& op, const Tensor& x, const Tensor& w, Store<T> store, const KernelCall& call) {
  const ops::Window window = window_of(op, x, w);
  const int64_t plane_size = element_count(window.input);
  const auto read = [&](int64_t plane, int64_t tap, int64_t first, std::span<T> to) {
    read_patches(window, x, plane * plane_size, tap, first, to);
  };
  multiply_patches<T>(op.group, w, read, store, call);
}

auto store_with_bias(const KernelCall& call, int input) {
  return [bias = per_channel<double>(call, input), &y = call.output(0)](int64_t channel, int64_t offset,
                                                                        std::span<double> sums) {
    for (double& sum : sums) sum += bias[channel];
    narrow<double>(sums, y, offset);
  };
}

void conv(const ops::Conv& op, const KernelCall& call) {
  convolve<double>(op, call.input(0), call.input(1), store_with_bias(call, 2), call);
}

void deform_conv(const ops::DeformConv& op, const KernelCall& call) {
  const ops::Window window = window_of(op.conv, call.input(0), call.input(1));
  const DeformedPatches patches(op, window, call);
  const auto read = [&](int64_t plane, int64_t tap, int64_t first, std::span<double> to) {
    patches.read(plane, tap, first, to);
  };
  multiply_patches<double>(op.conv.group, call.input(1), read, store_with_bias(call, 3), call);
}

Tensor centred(const Tensor& operand, const Tensor* zero_point, const KernelCall& call) {
  const int64_t count = zero_point != nullptr ? zero_point->size() : 1;
  return without_zero_point(operand, zero_point, along_axis(count, 0, operand.rank()), call.context());
}

void conv_integer(const ops::Conv& op, const KernelCall& call) {
  const auto store = [&](int64_t, int64_t offset, std::span<int64_t> sums) {
    narrow<int64_t>(sums, call.output(0), offset);
  };
  convolve<int64_t>(op, centred(call.input(0), call.optional_input(2), call),
                    centred(call.input(1), call.optional_input(3), call), store, call);
}

void qlinear_conv(const ops::Conv& op, const KernelCall& call) {
  const auto x_scale = scalar_of<double>(call.input(1));
  const std::vector<double> w_scale = per_channel<double>(call, 4);
  const std::vector<int64_t> bias = per_channel<int64_t>(call, 8);
  const auto store = [&](int64_t channel, int64_t offset, std::span<int64_t> sums) {
    std::vector<double> values;
    values.reserve(sums.size());
    for (const int64_t sum : sums)
      values.push_back(static_cast<double>(sum + bias[channel]) * x_scale * w_scale[channel]);
    store_quantized(values, call.input(6), call.input(7), call.output(0), offset);
  };
  convolve<int64_t>(op, centred(call.input(0), &call.input(2), call),
                    centred(call.input(3), &call.input(5), call), store, call);
}

/// Folds `patches`, the patch matrices of `count` planes, and calls `store(plane, cells)` with each.
template <class T>
void fold_planes(const ops::Window& window, std::span<const T> patches, int64_t count,
                 FunctionRef<void(int64_t, std::span<T>)> store) {
  const int64_t size = std::ssize(patches) / count;
  parallel_for(count, grain_for(size), [&](int64_t begin, int64_t end) {
    std::vector<T> cells;
    for (int64_t plane = begin; plane < end; ++plane) {
      cells.assign(element_count(window.input), T{});
      fold_patches<T>(window, patches.subspan(plane * size, size), cells);
      store(plane, cells);
    }
  });
}

// The transposed weights times the input make the patch matrix of the output, a few channels at a time.
void conv_transpose(const ops::Conv& op, const KernelCall& call) {
  constexpr int64_t kPatchElements = 1 << 21;
  const Tensor &x = call.input(0), &w = call.input(1);
  ops::Window window = window_of(op, x, w);
  std::swap(window.input, window.output);
  // Without input channels there is nothing to spread, however large a kernel the empty weights claim.
  const int64_t taps = element_count(window.kernel),
                positions = x.size() > 0 ? element_count(window.output) : 0;
  const int64_t inputs = w.shape()[0] / op.group, outputs = w.shape()[1],
                plane_size = element_count(window.input);
  const int64_t channel_size = checked_multiply(taps, positions);
  const int64_t step = std::clamp<int64_t>(kPatchElements / std::max<int64_t>(channel_size, 1), 1, outputs);
  Tensor buffer = call.context().allocate(ElementType::Float64, {step, channel_size});
  call.context().require_memory(byte_size(ElementType::Float64, window.input));
  const auto store = store_with_bias(call, 2);

  for (int64_t matrix = 0; matrix < x.shape()[0] * op.group; ++matrix) {
    const int64_t group = matrix % op.group;
    for (int64_t first = 0; first < outputs; first += step) {
      call.context().check_cancelled();
      const int64_t count = std::min(step, outputs - first);
      const std::span<double> patches = buffer.mutable_data<double>().first(count * channel_size);
      const auto read_weights = [&](const MatrixPosition& at, std::span<double> to) {
        widen(w, ((group * inputs + at.row) * outputs + first) * taps + at.column, to);
      };
      const auto read_image = [&](const MatrixPosition& at, std::span<double> to) {
        widen(x, (matrix * inputs + at.row) * positions + at.column, to);
      };
      multiply<double>({1, count * taps, inputs, positions}, {read_weights, true}, {read_image},
                       [&](const MatrixPosition& at, std::span<double> sums) {
                         std::ranges::copy(sums, &patches[at.row * positions + at.column]);
                       });
      fold_planes<double>(window, patches, count, [&](int64_t channel, std::span<double> cells) {
        store(group * outputs + first + channel, (matrix * outputs + first + channel) * plane_size, cells);
      });
    }
  }
}

void fold_tensor(const ops::Window& window, const Tensor& x, Tensor& y) {
  const int64_t plane_size = element_count(window.input);
  with_compute_type(x.type(), [&]<class T>() {
    fold_planes<T>(window, widen<T>(x), y.size() / plane_size,
                   [&](int64_t plane, std::span<T> cells) { narrow<T>(cells, y, plane * plane_size); });
  });
}

void col2im(const ops::Col2Im& op, const KernelCall& call) {
  const Tensor& x = call.input(0);
  Tensor& y = call.output(0);
  call.context().require_memory((x.size() + y.size()) * sizeof(std::complex<double>));
  ops::Window window = ops::resolve_window(op.window, ops::spatial(y.shape()), call.input(2).data<int64_t>());
  if (!kComplex.contains(x.type())) return fold_tensor(window, x, y);
  for (Shape* sizes : {&window.input, &window.output}) sizes->push_back(2);
  for (Shape* steps : {&window.kernel, &window.strides, &window.dilations}) steps->push_back(1);
  window.pads_begin.push_back(0);
  Tensor pairs = real_parts(y);
  fold_tensor(window, real_parts(x), pairs);
}

}  // namespace

Family convolution_kernels() {
  return {
      {"Conv", kernel<conv>},
      {"ConvTranspose", kernel<conv_transpose>},
      {"ConvInteger", kernel<conv_integer>},
      {"QLinearConv", kernel<qlinear_conv>},
      {"DeformConv", kernel<deform_conv>},
      {"Col2Im", kernel<col2im>},
  };
}

}  // namespace sardonyx::reference
