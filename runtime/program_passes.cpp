#include "runtime/program_passes.h"

#include "core/threads/guest_scope.h"
#include "runtime/compiled_model.h"
#include "runtime/execute/feed.h"
#include "runtime/model_access.h"

namespace sardonyx {

passes::PassLog log_of_passes(const Model& model, const CompileOptions& options,
                              const std::vector<NamedValue>& inputs) {
  const GuestScope guest;
  const CompiledModel compiled(std::make_shared<const LoadedModel>(ModelAccess::unwrap(model)), options);
  return compiled.variant_for(Feeder(compiled.model().graph).feed(inputs).inputs)->log;
}

}  // namespace sardonyx
