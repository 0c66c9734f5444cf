#include "ops/ml/features.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "backends/reference/families.h"
#include "backends/reference/memory_budget.h"
#include "backends/reference/quantization/blocks.h"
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
  Tally characters(context);
  for (int64_t i = 0; i < to.size(); ++i) {
    const bool found = positions[i] != KeyIndex::kMissing;
    copy_elements(found ? values : fallback, found ? positions[i] : 0, to, i, 1);
    characters.add(character_count(to, i, 1));
  }
}

Tensor zero(ElementType type) { return {type, {}}; }

int64_t row_count(const Tensor& table) { return table.rank() == 2 ? table.shape()[0] : 1; }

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
    std::vector<T> values = widen<T>(call.input(0));
    // A long double holds every int64 exactly.
    for (T& value : values) value = static_cast<long double>(value) > op.threshold ? 1 : 0;
    narrow<T>(values, call.output(0));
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
    std::vector<double> features(std::min(given, width));
    for (int64_t row = 0; row < y.shape()[0]; ++row) {
      widen<double>(call.input(i), row * given, features);
      narrow<double>(features, y, row * y.shape()[1] + column);
    }
    column += width;
  }
}

void imputer(const ops::Imputer& op, const KernelCall& call) {
  const Ints matches = KeyIndex(op.missing).find(call.input(0));
  with_compute_type(call.input(0).type(), [&]<class T>() {
    std::vector<T> values = widen<T>(call.input(0));
    const std::vector<T> replacements = widen<T>(op.replacements);
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (matches[i] != KeyIndex::kMissing) values[i] = replacements[i % replacements.size()];
    }
    narrow<T>(values, call.output(0));
  });
}

void label_encoder(const ops::LabelEncoder& op, const KernelCall& call) {
  const auto& [keys, values, fallback] = op.mapping_from(call.input(0).type());
  pick(values, keys.find(call.input(0)), fallback, call.output(0), call.context());
}

double norm_of(std::span<const double> row, ops::Normalizer::Norm norm) {
  using enum ops::Normalizer::Norm;
  double result = norm == Max ? row.front() : 0;
  for (const double value : row) {
    if (std::isnan(value)) return value;
    if (norm == Max) result = std::max(result, value);
    if (norm == L1) result += std::abs(value);
    if (norm == L2) result = std::hypot(result, value);
  }
  return result;
}

void normalizer(const ops::Normalizer& op, const KernelCall& call) {
  const Tensor& x = call.input(0);
  std::vector<double> row(x.shape().back());
  for (int64_t start = 0; start < x.size(); start += std::ssize(row)) {
    widen<double>(x, start, row);
    if (const double norm = norm_of(row, op.norm); norm != 0) {
      for (double& value : row) value /= norm;
    }
    narrow<double>(row, call.output(0), start);
  }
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
  std::vector<double> values = widen<double>(call.input(0));
  // A tree that follows has its thresholds at the very values that float32 arithmetic gave in training.
  const auto rounded = [is_double = call.input(0).type() == ElementType::Float64](double x) -> double {
    return is_double ? x : static_cast<float>(x);
  };
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] =
        rounded(rounded(values[i]) - op.offsets[i % op.offsets.size()]) * op.scales[i % op.scales.size()];
  }
  narrow<double>(values, call.output(0));
}

void zip_map(const ops::ColumnKeys& op, const KernelCall& call) {
  const Tensor& x = call.input(0);
  // The caller may write to the result, so it must not share the model's keys.
  const Tensor keys = op.keys.clone();
  call.context().require_memory(checked_multiply(row_count(x), kBytesPerItem));
  Sequence maps{.element = x.type()};
  for (int64_t row = 0; row < row_count(x); ++row) {
    Tensor values = call.context().allocate(x.type(), keys.shape());
    copy_elements(x, row * keys.size(), values, 0, keys.size());
    maps.items.emplace_back(Map{keys, std::move(values)});
  }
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
