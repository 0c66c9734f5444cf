#pragma once

#include <unordered_map>

#include "core/constant.h"
#include "loader/files/external_data.h"
#include "loader/files/model_file.h"

namespace onnx {
class SparseTensorProto;
class TensorProto;
}  // namespace onnx

namespace sardonyx::loader {

/// Makes tensors of the messages in the outline (see wire.h) of one file.
class TensorReader {
 public:
  /// With `copy_weights`, no result refers to a file. None ever refers to other memory.
  TensorReader(Region source, ExternalData external, bool copy_weights)
      : source_(std::move(source)), external_(std::move(external)), copy_weights_(copy_weights) {}

  /// Reading a message again, as each call of a function does, gives the same constant.
  ConstantPtr read(const onnx::TensorProto& proto);
  /// Makes it dense, however large: expansion.h has the limit.
  ConstantPtr read(const onnx::SparseTensorProto& proto);

 private:
  ConstantPtr decode(const onnx::TensorProto& proto);

  Region source_;
  ExternalData external_;
  bool copy_weights_;
  std::unordered_map<const void*, ConstantPtr> known_;
};

}  // namespace sardonyx::loader
