#include "ops/custom.h"

#include "backends/reference/families.h"
#include "core/error.h"
#include "core/threads/guest_scope.h"
#include "core/value_check.h"

namespace sardonyx::reference {
namespace {

void call_custom(const ops::Custom& op, const KernelCall& call) {
  std::vector<Value> inputs(call.input_count());
  for (int i = 0; i < call.input_count(); ++i) {
    if (call.has_input(i)) inputs[i] = call.input_value(i);
  }
  std::vector<Value> results;
  GuestScope::call_host([&] { results = op.definition->kernel(inputs, op.attributes); });
  if (std::ssize(results) != call.output_count()) {
    invalid_model("has {} outputs, but its kernel gave {}", call.output_count(), results.size());
  }
  for (int i = 0; i < call.output_count(); ++i) {
    if (!call.has_output(i)) continue;
    if (const auto flaw = find_flaw(results[i])) invalid_model("its kernel's output {} is {}", i, *flaw);
    call.set_output(i, results[i]);
  }
}

}  // namespace

Family custom_kernels() { return {{ops::kCustom, kernel<call_custom>}}; }

}  // namespace sardonyx::reference
