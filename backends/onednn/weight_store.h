#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "core/constant.h"
#include "core/function_ref.h"

namespace sardonyx::onednn {

/// A program's weights in the forms that kernels want. Each form is made once, and serves every input shape
/// and every session.
class WeightStore {
 public:
  /// `source` in the form that `format` names. The first time, `pack` fills `floats` new floats from the
  /// source's elements, which may be misaligned; the source's pages are then released.
  const float* packed(const ConstantPtr& source, const std::string& format, std::size_t floats,
                      FunctionRef<void(const float* from, float* to)> pack);

  /// The forms that `source` has so far.
  std::vector<std::string> formats(const ConstantPtr& source) const;

 private:
  float* allocate(std::size_t floats);

  mutable std::mutex mutex_;
  std::map<ConstantPtr, std::map<std::string, const float*>> forms_;
  std::vector<std::shared_ptr<std::byte>> chunks_;
  std::byte* free_ = nullptr;
  std::size_t free_bytes_ = 0;
  std::size_t used_bytes_ = 0;
};

}  // namespace sardonyx::onednn
