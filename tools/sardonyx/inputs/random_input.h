#pragma once

#include <cstdint>
#include <vector>

#include "sardonyx/model.h"
#include "tools/sardonyx/support/options.h"

namespace sardonyx::tools {

/// The input with the shape that `--shape` gives it, and the sizes that `--dim` gives its symbols.
ValueInfo with_sizes(ValueInfo input, const ShapeQuery& sizes);
/// Throws when `--shape` or `--dim` names something that none of `inputs` has.
void require_known_sizes(const std::vector<ValueInfo>& inputs, const ShapeQuery& sizes);

/// Makes up values for inputs. Floats are uniform in [0, 1), and integers are 0 or 1, which suits masks and
/// any table of two rows or more. One seed gives the same values on every machine.
class RandomInputs {
 public:
  explicit RandomInputs(const Options& options);

  /// Takes the sizes of the input's symbols from a value that the user gave, unless `--dim` has set them.
  void learn_sizes(const ValueInfo& input, const Value& given);

  /// Takes the sizes of the other symbols that the model's operators allow only one value for.
  void infer_sizes(const Model& model);

  /// A size that nothing has set is 1.
  Value make(const ValueInfo& input);

 private:
  Shape shape_of(const ValueInfo& input) const;
  Tensor make_tensor_of(ElementType type, const Shape& shape);
  double next_uniform();

  ShapeQuery sizes_;
  std::size_t max_memory_;
  std::uint64_t state_;
};

}  // namespace sardonyx::tools
