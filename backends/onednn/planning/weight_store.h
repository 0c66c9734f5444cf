#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "core/constant.h"
#include "core/function_ref.h"

namespace sardonyx::onednn {

/// A program's weights in the forms that kernels want. Each form is made once, and serves every input shape
/// and every session. A form that loses nothing stands in for its source, so the weight is held once.
class WeightStore {
 public:
  using Pack = std::function<void(const float* from, float* to)>;
  using Unpack = std::function<void(const float* packed, std::span<std::byte> to)>;

  /// `source` in the form that `format` names. The first time, `pack` fills `floats` new floats from the
  /// source's elements. `unpack` undoes that, if it can be undone, and must own what it needs.
  const float* packed(const ConstantPtr& source, const std::string& format, std::size_t floats,
                      const Pack& pack, Unpack unpack = {});
  /// For a `pack` that only moves words of four bytes and pads with zeros. It must own what it needs.
  const float* rearranged(const ConstantPtr& source, const std::string& format, std::size_t floats,
                          const Pack& pack);
  /// For a `fill` that finds the elements itself.
  const float* derived(const ConstantPtr& source, const std::string& format, std::size_t floats,
                       FunctionRef<void(float*)> fill);

  /// Of float32 weights. It is cheap just before or after they are packed.
  bool is_finite(const ConstantPtr& source);

  /// The forms that `source` has so far.
  std::vector<std::string> formats(const ConstantPtr& source) const;

  /// Frees the buffer through which weights are read.
  void end_packing();

 private:
  Tensor elements_of(const ConstantPtr& source);
  float* allocate(std::size_t floats);

  mutable std::recursive_mutex mutex_;
  std::map<ConstantPtr, std::map<std::string, const float*>> forms_;
  std::vector<std::shared_ptr<std::byte>> chunks_;
  std::byte* free_ = nullptr;
  std::size_t free_bytes_ = 0;
  std::size_t used_bytes_ = 0;
  std::shared_ptr<std::byte> staging_;
  std::size_t staging_bytes_ = 0;
  ConstantPtr staged_;
};

}  // namespace sardonyx::onednn
