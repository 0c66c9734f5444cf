#include <xmmintrin.h>

#include <array>
#include <cfenv>
#include <clocale>
#include <fstream>
#include <thread>

#include "support.h"

// From <omp.h>, which not every compiler that reads this file has.
extern "C" int omp_get_thread_num();
extern "C" void omp_set_max_active_levels(int levels);

namespace host {
namespace {

namespace fs = std::filesystem;
using namespace sardonyx;

std::string output_of(const std::string& command) {
  std::FILE* stream = popen((command + " 2>&1").c_str(), "r");  // NOLINT(bugprone-command-processor)
  require(stream != nullptr, "cannot start the command");
  std::string output = read_all(stream);
  pclose(stream);
  return output;
}

// The host's OpenMP

void openmp_region() {
  for (const char* model : {"network.onnx", "product.onnx"}) {
    Session planned_outside = open(model);
    const Floats wanted = run(planned_outside);
    std::array<Floats, 2> found{wanted, wanted};
#pragma omp parallel num_threads(2)
    found.at(omp_get_thread_num()) = omp_get_thread_num() == 0 ? run(planned_outside) : run(open(model));
    for (const Floats& y : found) require_same(y, wanted, "in the host's parallel region", 1e-3F);
  }
}

void openmp_settings() {
  const Floats wanted = run(open("product.onnx", 1, Backend::Reference));
  omp_set_max_active_levels(0);
  require_same(run(open("product.onnx", 4)), wanted, "after omp_set_max_active_levels(0)", 1e-3F);
}

// The host's floating-point mode

void require_mode_is_ignored(const fs::path& model, const std::function<void()>& set_mode) {
  constexpr unsigned kModeBits = 0xFFC0;
  for (const Backend backend : {Backend::Reference, Backend::Auto}) {
    const Floats wanted = run(open(model, 1, backend));
    set_mode();
    const unsigned mode_before = _mm_getcsr() & kModeBits;
    const Floats found = run(open(model, 1, backend));
    const unsigned mode_after = _mm_getcsr() & kModeBits;
    std::fesetenv(FE_DFL_ENV);
    require(mode_after == mode_before, "the host's mode has changed");
    require_same(found, wanted, "on the backend " + std::string(to_string(backend)));
  }
}

void rounding_mode() {
  require_mode_is_ignored("round.onnx", [] { std::fesetround(FE_UPWARD); });
}

void flush_to_zero() {
  constexpr unsigned kFlushResultsAndOperands = 0x8040;
  require_mode_is_ignored("denormal.onnx", [] { _mm_setcsr(_mm_getcsr() | kFlushResultsAndOperands); });
}

// The model itself divides nothing by zero, and no number in it overflows.
void float_traps() {
  require_mode_is_ignored("divide.onnx", [] { feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW); });
}

// Threads inherit the mode in which they are started.
void mode_outlasts_run() {
  const auto run_after_a_run_in = [](int mode) {
    Floats y;
    std::jthread([&] {
      std::fesetround(mode);
      run(open("network.onnx"));
      std::fesetround(FE_TONEAREST);
      y = run(open("network.onnx"));
    }).join();
    return y;
  };
  const Floats found = run_after_a_run_in(FE_UPWARD);
  require_same(found, run_after_a_run_in(FE_TONEAREST), "with the mode back at its default");
}

// Files that change after loading

void overwrite(const fs::path& file) {
  const std::string zeros(fs::file_size(file), '\0');
  std::fstream(file, std::ios::in | std::ios::out | std::ios::binary) << zeros;
}

void truncate(const fs::path& file) { fs::resize_file(file, 0); }

fs::path copy_of(const fs::path& model, const fs::path& file) {
  const fs::path copies = "copies";
  fs::remove_all(copies);
  fs::create_directory(copies);
  for (const fs::path& each : {model, file}) fs::copy(each, copies, fs::copy_options::skip_existing);
  return copies / model;
}

/// The run must give the result of the model as it was loaded, or say that the file has changed.
void require_change_is_harmless(const fs::path& model, const fs::path& file,
                                void (*change)(const fs::path&)) {
  const Floats wanted = run(open(model));
  const fs::path copy = copy_of(model, file);
  Session session = open(copy);
  change(copy.parent_path() / file);
  try {
    require_same(run(session), wanted, "after the change");
  } catch (const Error& error) {
    require(error.kind() == ErrorKind::Io, error.what());
  }
}

void overwritten_model() { require_change_is_harmless("network.onnx", "network.onnx", overwrite); }
void truncated_model() { require_change_is_harmless("network.onnx", "network.onnx", truncate); }
void overwritten_data() { require_change_is_harmless("external.onnx", "external.data", overwrite); }
void truncated_data() { require_change_is_harmless("external.onnx", "external.data", truncate); }

// Other sizes take other kernels, which pack the weights anew.
void file_changes_after_a_run() {
  for (const Backend backend : {Backend::Reference, Backend::Auto}) {
    for (const auto& [first, second] : {std::pair(6, 97), std::pair(97, 6)}) {
      const fs::path copy = copy_of("external.onnx", "external.data");
      const Program program = Model::load(copy).compile({.backend = backend, .threads = 2});
      run(program.session(), image(first));
      truncate(copy.parent_path() / "external.data");
      require_same(run(program.session(), image(second)),
                   run(open("network.onnx", 2, backend), image(second)), "at another size", 1e-6F);
    }
  }
}

// The environment

void environment_variables() {
  const auto result_with = [](const std::string& variables) {
    return output_of(variables +
                     " ./sardonyx run --random --dim h=97 --dim w=97 --threads 4 --json product.onnx");
  };
  const std::string wanted = result_with("");
  require(wanted.find("outputs") != std::string::npos, wanted);
  for (const std::string variable : {"OMP_THREAD_LIMIT=1", "OMP_DYNAMIC=true",
                                     "ONEDNN_DEFAULT_FPMATH_MODE=BF16", "ONEDNN_CPU_ISA_HINTS=PREFER_YMM"})
    require(result_with(variable) == wanted, variable + " changes the result");
}

// The host's locale

void require_locale_is_ignored(const fs::path& model, const std::string& locale) {
  const Floats wanted = run(open(model));
  require(std::setlocale(LC_ALL, locale.c_str()) != nullptr, "cannot set the locale " + locale);
  require_same(run(open(model)), wanted, "in " + locale);
}

void decimal_comma() { require_locale_is_ignored("fractions.onnxtxt", "de_DE.UTF-8"); }
void dotless_i() { require_locale_is_ignored("capitals.onnx", "tr_TR.UTF-8"); }

// Names that hold "\nforged" and "\x1b[2K"

constexpr std::array kForgers{"forged_node.onnx", "forged_tensor.onnx"};

void require_not_forged(const std::string& text, const std::string& model) {
  require(text.find(model) != std::string::npos, "there is no error that names " + model);
  require(text.find("\nforged") == std::string::npos, "a name in " + model + " starts a line of its own");
  require(text.find('\x1b') == std::string::npos, "a name in " + model + " gets an escape sequence through");
}

void forged_message() {
  for (const std::string model : kForgers) {
    std::string message;
    try {
      open(model);
    } catch (const Error& error) {
      message = error.what();
    }
    require_not_forged(message, model);
  }
}

void forged_command_output() {
  for (const std::string model : kForgers) {
    require_not_forged(output_of("./sardonyx run --random " + model), model);
  }
}

}  // namespace

Scenarios independence_scenarios() {
  return {
      {"openmp_region", openmp_region},
      {"openmp_settings", openmp_settings},
      {"rounding_mode", rounding_mode},
      {"flush_to_zero", flush_to_zero},
      {"float_traps", float_traps},
      {"mode_outlasts_run", mode_outlasts_run},
      {"overwritten_model", overwritten_model},
      {"truncated_model", truncated_model},
      {"overwritten_data", overwritten_data},
      {"truncated_data", truncated_data},
      {"file_changes_after_a_run", file_changes_after_a_run},
      {"environment_variables", environment_variables},
      {"decimal_comma", decimal_comma},
      {"dotless_i", dotless_i},
      {"forged_message", forged_message},
      {"forged_command_output", forged_command_output},
  };
}

}  // namespace host
