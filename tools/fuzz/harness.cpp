#include "tools/fuzz/harness.h"

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <system_error>

#include "sardonyx/error.h"

namespace sardonyx::fuzz {

bool attempt(FunctionRef<void()> action) {
  try {
    action();
    return true;
  } catch (const Error& error) {
    // The library caught a container's refusal of a size that nothing had checked.
    if (error.kind() == ErrorKind::LimitExceeded &&
        std::string_view(error.what()).ends_with("beyond the address space"))
      throw std::length_error(error.what());
    return false;
  }
}

std::filesystem::path as_file(std::string_view bytes) {
  static const int file = memfd_create("input", 0);
  if (ftruncate(file, 0) != 0 || pwrite(file, bytes.data(), bytes.size(), 0) != std::ssize(bytes))
    throw std::system_error(errno, std::generic_category(), "cannot write the input");
  return fmt::format("/proc/self/fd/{}", file);
}

const ValueInfo& input_for(std::string_view bytes) {
  using enum ElementType;
  using Sizes = std::vector<Dimension>;
  constexpr ValueKind kTensor = ValueKind::Tensor;
  static const std::vector<ValueInfo> inputs{{"x", {kTensor, Float32}},
                                             {"x", {kTensor, Float32}, Sizes{{}, {3}, {8}, {8}}},
                                             {"x", {kTensor, UInt8}, Sizes{{1}, {}, {}, {1}}},
                                             {"x", {kTensor, Int64}, Sizes{{}, {2}}},
                                             {"x", {kTensor, Float16}, Sizes{{}}},
                                             {"x", {kTensor, Bool}},
                                             {"x", {kTensor, String}}};
  return inputs[bytes.size() % inputs.size()];
}

}  // namespace sardonyx::fuzz

// NOLINTBEGIN(readability-identifier-naming): libFuzzer chose these

// The library takes this for the memory that it may use. So whatever allocates much more has not asked first.
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  constexpr rlim_t kMemory = 1 << 20;
  const rlimit limit{kMemory, kMemory};
  return setrlimit(RLIMIT_RSS, &limit);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  sardonyx::fuzz::try_input({reinterpret_cast<const char*>(data), size});
  return 0;
}

// NOLINTEND(readability-identifier-naming)
