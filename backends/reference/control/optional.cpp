#include "backends/reference/families.h"
#include "core/error.h"

namespace sardonyx::reference {
namespace {

void optional(const KernelCall& call) {
  if (call.has_input(0)) call.pass_on();
}

void has_element(const KernelCall& call) {
  call.output(0).mutable_data<bool>()[0] = call.has_input(0) && call.input_value(0).has_value();
}

void get_element(const KernelCall& call) {
  if (!call.input_value(0).has_value()) invalid_input("the optional is empty");
  call.set_output(0, call.input_value(0));
}

}  // namespace

Family optional_kernels() {
  return {
      {"Optional", kernel<optional>},
      {"OptionalGetElement", kernel<get_element>},
      {"OptionalHasElement", kernel<has_element>},
  };
}

}  // namespace sardonyx::reference
