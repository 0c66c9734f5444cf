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
#include "graph/operation.h"

namespace sardonyx::onednn {

/// A program's weights in the forms that kernels want. Each form is made once, serves every input shape and
/// every session, and goes with its source; its memory is returned once its neighbours in a block have gone
/// too. A form that loses nothing stands in for its source, so the weight is held once.
class WeightStore {
 public:
  /// Must own what it needs.
  template <class Packed>
  using Unpack = std::function<void(const Packed* packed, std::span<std::byte> to)>;
  using Rearrange = std::function<void(const float* from, float* to)>;

  /// `source` in the form that `format` names. The first time, `fill` writes `count` new elements.
  template <class Packed>
  const Packed* derived(const ConstantPtr& source, const std::string& format, std::size_t count,
                        FunctionRef<void(Packed*)> fill) {
    const auto fill_bytes = [&](const Memory& to) { fill(reinterpret_cast<Packed*>(to.get())); };
    return reinterpret_cast<const Packed*>(form(source, format, count * sizeof(Packed), fill_bytes));
  }

  /// The same from the source's elements, in their stored type. `unpack` undoes `pack`, if that can be
  /// undone.
  template <class Packed>
  const Packed* packed(const ConstantPtr& source, const std::string& format, std::size_t count,
                       FunctionRef<void(const Tensor&, Packed*)> pack, const Unpack<Packed>& unpack = {}) {
    const auto fill_bytes = [&](const Memory& to) {
      pack(elements_of(source), reinterpret_cast<Packed*>(to.get()));
      if (unpack) stand_in(*source, to, unpack);
    };
    return reinterpret_cast<const Packed*>(form(source, format, count * sizeof(Packed), fill_bytes));
  }

  /// For a form that only moves words of four bytes and pads with zeros. `rearrange` must own what it needs.
  const float* rearranged(const ConstantPtr& source, const std::string& format, std::size_t count,
                          const Rearrange& rearrange);

  /// For a form that is an object, which `make` builds around `bytes` of new memory.
  template <class Form>
  const Form& made(const ConstantPtr& source, const std::string& format, std::size_t bytes,
                   FunctionRef<Form(const Tensor&, std::byte*)> make, const Unpack<Form>& unpack) {
    const auto fill = [&](Memory& memory) {
      const auto both =
          std::make_shared<std::pair<Memory, Form>>(memory, make(elements_of(source), memory.get()));
      memory = Memory(both, reinterpret_cast<std::byte*>(&both->second));
      stand_in(*source, memory, unpack);
    };
    return *reinterpret_cast<const Form*>(form(source, format, bytes, fill));
  }

  /// For an operator whose weights are attributes. It has one such form.
  template <class Form>
  const Form& of_operation(const std::shared_ptr<const Operation>& op, FunctionRef<Form()> make) {
    const std::scoped_lock lock(mutex_);
    std::shared_ptr<const void>& form = operation_forms_[op];
    if (!form) form = std::make_shared<const Form>(make());
    return *static_cast<const Form*>(form.get());
  }

  /// Of float32 weights. It is cheap just before or after they are packed.
  bool is_finite(const ConstantPtr& source);

  /// The forms that `source` has so far.
  std::vector<std::string> formats(const ConstantPtr& source) const;

  /// Frees the buffer through which weights are read, and the forms whose sources are gone.
  void end_packing();

 private:
  using Memory = std::shared_ptr<std::byte>;

  template <class Packed>
  static void stand_in(const Constant& source, const Memory& form, const Unpack<Packed>& unpack) {
    source.restore_from(
        [form, unpack](std::span<std::byte> to) { unpack(reinterpret_cast<const Packed*>(form.get()), to); });
  }

  const std::byte* form(const ConstantPtr& source, const std::string& format, std::size_t bytes,
                        FunctionRef<void(Memory&)> fill);
  Tensor elements_of(const ConstantPtr& source);
  Memory allocate(std::size_t bytes);

  mutable std::recursive_mutex mutex_;
  std::map<std::weak_ptr<const Constant>, std::map<std::string, Memory>, std::owner_less<>> forms_;
  std::map<std::shared_ptr<const Operation>, std::shared_ptr<const void>> operation_forms_;
  bool has_new_forms_ = false;
  Memory chunk_;
  std::byte* free_ = nullptr;
  std::size_t free_bytes_ = 0;
  std::size_t used_bytes_ = 0;
  Memory staging_;
  std::size_t staging_bytes_ = 0;
  ConstantPtr staged_;
};

/// For the format of a form that depends on a second, small constant.
std::string fingerprint(const Constant& constant);

}  // namespace sardonyx::onednn
