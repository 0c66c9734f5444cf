#include "ops/ml/features.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <map>

#include "backends/reference/families.h"
#include "backends/reference/lanes.h"
#include "backends/reference/math/elementwise.h"
#include "backends/reference/math/scalar_arithmetic.h"
#include "backends/reference/memory_budget.h"
#include "backends/reference/nn/interpolation.h"
#include "backends/reference/quantization/blocks.h"
#include "backends/reference/repeated.h"
#include "backends/reference/tensor/axis_slices.h"
#include "core/convert.h"
#include "core/elements.h"
#include "core/error.h"
#include "ops/math/cast.h"

namespace sardonyx::reference {
namespace {

using ops::KeyIndex;

/// Sets `to[i]` to `values[positions[i]]`, or to `fallback` where the position is missing.
void pick(const Tensor& values, const Ints& positions, const Tensor& fallback, Tensor& to,
          const RunContext& context) {
  if (to.type() == ElementType::String) {
    const auto strings = values.data<std::string>();
    int64_t characters = 0;
    for (const int64_t position : positions)
      characters +=
          position != KeyIndex::kMissing ? std::ssize(strings[position]) : character_count(fallback);
    context.require_memory(characters);
  }
  pick_elements(values, 0, positions, to, 0);
  for (int64_t i = 0; i < std::ssize(positions); ++i) {
    if (positions[i] == KeyIndex::kMissing) copy_elements(fallback, 0, to, i, 1);
  }
}

Tensor zero(ElementType type) { return {type, {}}; }

int64_t row_count(const Tensor& table) { return table.rank() == 2 ? table.shape()[0] : 1; }

/// From a list with one number for all features, or one for each.
template <ComputeType T>
Repeated<T> for_each_feature(std::vector<T> list, const Tensor& x) {
  const int64_t count = std::ssize(list);
  return {std::move(list), Shape{count}, Shape{x.size() / count, count}};
}

void array_feature_extractor(const KernelCall& call) {
  const Tensor& x = call.input(0);
  const auto indices = call.input(1).data<int64_t>();
  const int64_t width = x.shape().back();
  for (const int64_t index : indices) {
    if (index < 0 || index >= width) invalid_input("index {} is outside [0, {})", index, width);
  }
  const AxisSplit split = split_at_axis(x.shape(), x.rank() - 1);
  require_memory_to_gather(x, split, indices, call.context());
  gather_blocks(x, split, indices, call.output(0));
}

void binarizer(const ops::Binarizer& op, const KernelCall& call) {
  with_compute_type(call.input(0).type(), [&]<class T>() {
    // A long double holds every int64 exactly.
    using Exact = std::conditional_t<std::is_integral_v<T>, long double, double>;
    map_elements<T>(call.input(0), call.output(0), [threshold = op.threshold](T value) {
      return static_cast<T>(static_cast<Exact>(value) > threshold);
    });
  });
}

Tensor cast_values(const Tensor& values, ElementType to, RunContext& context) {
  const Value input = values;
  Value output = context.allocate(to, values.shape());
  const OperationWith<ops::Cast> cast("Cast", {}, {.to = to}, nullptr);
  find_kernel("Cast")(cast, KernelCall(std::array{&input}, 0, std::array{&output}, context));
  return std::move(output).tensor();
}

void cast_map(const ops::CastMap& op, const KernelCall& call) {
  const Map& map = call.input_value(0).map();
  std::map<int64_t, int64_t> position_of_key;
  for (int64_t i = 0; i < map.keys.size(); ++i) position_of_key[map.keys.data<int64_t>()[i]] = i;

  Tensor& y = call.allocate_output(0, op.to, {1, op.length.value_or(std::ssize(position_of_key))});
  call.context().require_memory(byte_size(ElementType::Int64, y.shape()));
  Ints positions(y.size(), KeyIndex::kMissing);
  int64_t next = 0;
  for (const auto& [key, position] : position_of_key) {
    if (op.length && (key < 0 || key >= y.size())) invalid_input("key {} is outside [0, {})", key, y.size());
    positions[op.length ? key : next++] = position;
  }
  pick(cast_values(map.values, op.to, call.context()), positions, zero(op.to), y, call.context());
}

/// Keys outside the vocabulary are passed over, as in scikit-learn.
void dict_vectorizer(const ops::ColumnKeys& op, const KernelCall& call) {
  const Map& map = call.input_value(0).map();
  pick(map.values, KeyIndex(map.keys).find(op.keys), zero(map.values.type()), call.output(0), call.context());
}

void feature_vectorizer(const ops::FeatureVectorizer& op, const KernelCall& call) {
  Tensor& y = call.output(0);
  fill_elements(zero(y.type()), y);
  int64_t column = 0;
  for (int i = 0; i < call.input_count(); ++i) {
    const int64_t given = call.input(i).shape().back(), width = op.widths.empty() ? given : op.widths[i];
    const int64_t kept = std::min(given, width);
    if (kept > 0) {
      transform_lanes(call.input(i), {y.shape()[0], given, 1}, nullptr,
                      [&](int64_t row, std::span<double> features) {
                        narrow<double>(features.first(kept), y, row * y.shape()[1] + column);
                      });
    }
    column += width;
  }
}

void imputer(const ops::Imputer& op, const KernelCall& call) {
  const Tensor& x = call.input(0);
  with_compute_type(x.type(), [&]<class T>() {
    const Repeated<T> replacements = for_each_feature(widen<T>(op.replacements), x);
    const auto impute = [missing = scalar_of<T>(op.missing)](T value, T replacement) {
      return (scalar::is_nan(missing) ? scalar::is_nan(value) : value == missing) ? replacement : value;
    };
    compute_blocks<T>(call.output(0), [&](int64_t position, std::span<T> block) {
      widen(x, position, block);
      replacements.apply(position, block, impute);
    });
  });
}

void label_encoder(const ops::LabelEncoder& op, const KernelCall& call) {
  const auto& [keys, values, fallback] = op.mapping_from(call.input(0).type());
  pick(values, keys.find(call.input(0)), fallback, call.output(0), call.context());
}

double norm_of(std::span<const double> row, ops::Normalizer::Norm norm) {
  using enum ops::Normalizer::Norm;
  double largest = norm == Max ? row.front() : 0, sum = 0;
  for (const double value : row) {
    if (std::isnan(value)) return value;
    largest = std::max(largest, norm == Max ? value : std::abs(value));
    sum += std::abs(value);
  }
  if (norm == L1) return sum;
  if (norm == Max || largest == 0 || std::isinf(largest)) return largest;
  // In units of the largest, so that the squares neither overflow nor vanish.
  double squares = 0;
  for (const double value : row) squares += value / largest * (value / largest);
  return largest * std::sqrt(squares);
}

void normalizer(const ops::Normalizer& op, const KernelCall& call) {
  const Tensor& x = call.input(0);
  transform_lanes(x, split_at_axis(x.shape(), x.rank() - 1), &call.output(0),
                  [&](int64_t, std::span<double> row) {
                    if (const double norm = norm_of(row, op.norm); norm != 0) {
                      for (double& value : row) value /= norm;
                    }
                  });
}

void one_hot_encoder(const ops::OneHotEncoder& op, const KernelCall& call) {
  const Ints categories = op.categories.find(call.input(0));
  const std::span<float> y = call.output(0).mutable_data<float>();
  std::ranges::fill(y, 0);
  for (int64_t i = 0; i < std::ssize(categories); ++i) {
    if (categories[i] != KeyIndex::kMissing) {
      y[i * op.categories.size() + categories[i]] = 1;
    } else if (!op.allows_unknown) {
      invalid_input("element {} of the input is in none of the categories", i);
    }
  }
}

void scaler(const ops::Scaler& op, const KernelCall& call) {
  const Tensor& x = call.input(0);
  const auto offsets = for_each_feature<double>({op.offsets.begin(), op.offsets.end()}, x);
  const auto scales = for_each_feature<double>({op.scales.begin(), op.scales.end()}, x);
  // A tree that follows has its thresholds at the very values that float32 arithmetic gave in training.
  const auto rounded = [is_double = x.type() == ElementType::Float64](double value) -> double {
    return is_double ? value : static_cast<float>(value);
  };
  compute_blocks<double>(call.output(0), [&](int64_t position, std::span<double> block) {
    widen(x, position, block);
    offsets.apply(position, block,
                  [=](double value, double offset) { return rounded(rounded(value) - offset); });
    scales.apply(position, block, std::multiplies());
  });
}

void zip_map(const ops::ColumnKeys& op, const KernelCall& call) {
  const Tensor& x = call.input(0);
  // The caller may write to the result, so it must not share the model's keys.
  const Tensor keys = op.keys.clone();
  call.context().require_memory(checked_multiply(row_count(x), kBytesPerItem));
  Tensor values = call.context().allocate(x.type(), {row_count(x), keys.size()});
  copy_elements(x, values);
  const Slicer rows(values, 0, call.context());
  Sequence maps{.element = x.type()};
  maps.items.reserve(row_count(x));
  for (int64_t row = 0; row < row_count(x); ++row) maps.items.emplace_back(Map{keys, rows.slice(row)});
  call.set_output(0, std::move(maps));
}

}  // namespace

Family ml_features_kernels() {
  return {
      {"ai.onnx.ml.ArrayFeatureExtractor", kernel<array_feature_extractor>},
      {"ai.onnx.ml.Binarizer", kernel<binarizer>},
      {"ai.onnx.ml.CastMap", kernel<cast_map>},
      {"ai.onnx.ml.CategoryMapper", kernel<label_encoder>},
      {"ai.onnx.ml.DictVectorizer", kernel<dict_vectorizer>},
      {"ai.onnx.ml.FeatureVectorizer", kernel<feature_vectorizer>},
      {"ai.onnx.ml.Imputer", kernel<imputer>},
      {"ai.onnx.ml.LabelEncoder", kernel<label_encoder>},
      {"ai.onnx.ml.Normalizer", kernel<normalizer>},
      {"ai.onnx.ml.OneHotEncoder", kernel<one_hot_encoder>},
      {"ai.onnx.ml.Scaler", kernel<scaler>},
      {"ai.onnx.ml.ZipMap", kernel<zip_map>},
  };
}

}  // namespace sardonyx::reference
