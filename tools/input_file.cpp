#include "tools/input_file.h"

#include <algorithm>
#include <cmath>

#include "conformance/compare.h"
#include "core/convert.h"
#include "core/error.h"
#include "core/type_set.h"
#include "loader/value_proto.h"
#include "tools/files.h"
#include "tools/npy.h"

namespace sardonyx::tools {
namespace {

Value read_value(const std::filesystem::path& path, const ValueType& expected) {
  if (path.extension() == ".pb" || path.extension() == ".PB") return read_value_proto(path, expected).value;
  const std::string bytes = read_file(path);
  try {
    if (bytes.empty()) invalid_input("the file is empty");
    if (bytes.starts_with("PK"))
      unsupported("this is a zip archive, such as .npz; save each array with numpy.save");
    if (!bytes.starts_with(kNpyMagic))
      unsupported("this is not a .npy file, and its name does not end in .pb");
    return parse_npy(bytes);
  } catch (const Error& error) {
    rethrow_in(path.string(), error);
  }
}

// `long double` holds every 64-bit integer as well as every float.
std::vector<long double> exact_values(const Tensor& tensor) {
  return with_compute_type(tensor.type(), [&]<class T>() {
    const std::vector<T> values = widen<T>(tensor);
    return std::vector<long double>(values.begin(), values.end());
  });
}

// The coarsest float rounds by up to a quarter. Anything further off was out of range.
bool is_rounding_of(long double converted, long double original) {
  if (std::isnan(original)) return std::isnan(converted);
  return std::isfinite(original) && std::abs(converted - original) <= std::max(std::abs(original), 1.0L) / 4;
}

void convert_reals(const Tensor& from, Tensor to) {
  with_compute_type(from.type(), [&]<class T>() { narrow<T>(widen<T>(from), to); });
  const bool may_round = compute_type_of(to.type()) == ElementType::Float64;
  const std::vector<long double> before = exact_values(from);
  const std::vector<long double> after = exact_values(to);
  for (int64_t i = 0; i < from.size(); ++i) {
    if (after[i] == before[i] || (may_round && is_rounding_of(after[i], before[i]))) continue;
    invalid_input("element {} is {}, which does not fit", to_string(index_at(i, from.shape())),
                  static_cast<double>(before[i]));
  }
}

Tensor convert(const Tensor& from, ElementType type) {
  Tensor to(type, from.shape());
  if (kComplex.contains(from.type()) && kComplex.contains(type)) {
    convert_reals(conformance::complex_parts(from), conformance::complex_parts(to));
  } else if ((kComplex | kString).contains(from.type()) || (kComplex | kString).contains(type)) {
    invalid_input("the one does not convert to the other");
  } else {
    convert_reals(from, to);
  }
  return to;
}

}  // namespace

Value read_input_file(const std::filesystem::path& path, const ValueInfo& input) {
  Value value = read_value(path, input.type);
  if (!value.is_tensor() || input.type.kind != ValueKind::Tensor) return value;
  const ElementType given = value.tensor().type();
  const ElementType wanted = input.type.element;
  if (given == wanted || wanted == ElementType::Undefined) return value;
  try {
    return convert(value.tensor(), wanted);
  } catch (const Error& error) {
    rethrow_in(fmt::format("{} holds {}, and input \"{}\" takes {}", path.string(), to_string(given),
                           input.name, to_string(wanted)),
               error);
  }
}

}  // namespace sardonyx::tools
