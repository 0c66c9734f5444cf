cmake_minimum_required(VERSION 3.25)
project(Sardonyx VERSION 0.1.0 DESCRIPTION "An ONNX interpreter" LANGUAGES CXX)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(on_x86_64 ON)
else()
  set(on_x86_64 OFF)
endif()
option(SARDONYX_ONEDNN "Build the oneDNN backend" ${on_x86_64})
option(SARDONYX_CODECS "Build ImageDecoder, which needs the image codecs" ON)
option(SARDONYX_C_API "Build libonnxruntime, which needs ONNX Runtime's headers" OFF)
option(SARDONYX_TOOLS "Build the sardonyx command" ${PROJECT_IS_TOP_LEVEL})
option(SARDONYX_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(SARDONYX_PYTHON "Build what the Python package holds; pip sets it" OFF)
option(SARDONYX_INSTALL "Add the rules for cmake --install" ${PROJECT_IS_TOP_LEVEL})
set(SARDONYX_SANITIZERS "" CACHE STRING "What to pass to Clang's -fsanitize=")

set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(third_party/dependencies.cmake)

if(SARDONYX_SANITIZERS)
  # NDEBUG_SANITIZER keeps Abseil's containers as its prebuilt library has them.
  add_compile_definitions(_GLIBCXX_ASSERTIONS NDEBUG_SANITIZER)
  add_compile_options(-O1 -gline-tables-only -fno-omit-frame-pointer
    -fsanitize=${SARDONYX_SANITIZERS} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${SARDONYX_SANITIZERS})
  # The checks keep its `omp simd` loop from being vectorised.
  set_source_files_properties(backends/reference/math/matrix_product.cpp PROPERTIES COMPILE_OPTIONS -Wno-pass-failed)
endif()
# This needs no OpenMP library.
set_property(SOURCE backends/reference/math/matrix_product.cpp APPEND PROPERTY COMPILE_OPTIONS -fopenmp-simd)

# Adds the sources in these folders, at any depth, to a target, but for those whose paths match EXCEPT. Their tests, which
# sit beside them, go to `test_sources`, unless they are in a folder named `standalone` and so have a program of their own.
function(sardonyx_add_folders target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" EXCEPT)
  list(TRANSFORM arg_UNPARSED_ARGUMENTS APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${patterns})
  foreach(pattern IN LISTS arg_EXCEPT ITEMS /standalone/ "/main\\.cpp$")
    list(FILTER sources EXCLUDE REGEX ${pattern})
  endforeach()
  set(tests ${sources})
  list(FILTER sources EXCLUDE REGEX "(_test|test_support)\\.cpp$")
  list(FILTER tests INCLUDE REGEX "(_test|test_support)\\.cpp$")
  target_sources(${target} PRIVATE ${sources})
  set(test_sources ${test_sources} ${tests} PARENT_SCOPE)
endfunction()

# What all of our own code is compiled with.
add_library(sardonyx_internal INTERFACE)
target_include_directories(sardonyx_internal INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_compile_features(sardonyx_internal INTERFACE cxx_std_20)
target_link_libraries(sardonyx_internal INTERFACE fmt::fmt)
# A header rather than flags, so that only the files that read the options differ between configurations.
configure_file(core/build_options.h.in generated/core/build_options.h)
target_include_directories(sardonyx_internal INTERFACE ${PROJECT_BINARY_DIR}/generated)
# Contraction would make the reference backend's bits depend on the CPU.
target_compile_options(sardonyx_internal INTERFACE
  -Wall -Wextra -Wpedantic -Wno-missing-field-initializers -ffp-contract=off)

# Compiled once, for the library that others link and for our own tools, which also reach its hidden parts.
add_library(sardonyx_objects OBJECT)
sardonyx_add_folders(sardonyx_objects core graph ops loader backends runtime EXCEPT /onednn/ /codecs/)
set_target_properties(sardonyx_objects PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
set(libraries fmt::fmt Threads::Threads ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf absl::flat_hash_map re2::re2
  utf8proc::utf8proc)
if(SARDONYX_ONEDNN)
  sardonyx_add_folders(sardonyx_objects backends/onednn)
  include(third_party/private_onednn.cmake)
  list(APPEND libraries hwy::hwy)
  target_link_libraries(sardonyx_objects PRIVATE Eigen3::Eigen)
  # Lets the product prefetch for writing. A CPU without that instruction passes over it.
  set_source_files_properties(backends/onednn/kernels/gemm/f32_microkernel.cpp PROPERTIES COMPILE_OPTIONS -mprfchw)
endif()
if(SARDONYX_CODECS)
  sardonyx_add_folders(sardonyx_objects backends/reference/codecs)
  list(APPEND libraries PNG::PNG TIFF::TIFF PkgConfig::codecs)
endif()
target_link_libraries(sardonyx_objects PRIVATE sardonyx_internal ${libraries} ${private_onednn})
if(CMAKE_CXX_FLAGS_DEBUG MATCHES "-fsanitize=thread")
  # Protobuf's headers would add a member to each message, which its prebuilt library lacks.
  file(GLOB_RECURSE protobuf_users loader/*.cpp)
  set_source_files_properties(${protobuf_users} PROPERTIES COMPILE_OPTIONS -fno-sanitize=thread)
endif()

add_library(sardonyx $<TARGET_OBJECTS:sardonyx_objects>)
add_library(Sardonyx::sardonyx ALIAS sardonyx)
target_compile_features(sardonyx PUBLIC cxx_std_20)
target_include_directories(sardonyx PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(sardonyx PRIVATE ${libraries} ${private_onednn})
set_target_properties(sardonyx PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
if(BUILD_SHARED_LIBS AND LINUX)
  # Its threads outlive a `dlclose`, so their code must too.
  target_link_options(sardonyx PRIVATE
    LINKER:--version-script=${PROJECT_SOURCE_DIR}/distribution/exports.map LINKER:-z,nodelete)
endif()

if(SARDONYX_TOOLS OR SARDONYX_TESTS)
  add_library(sardonyx_tools STATIC)
  sardonyx_add_folders(sardonyx_tools conformance tools/sardonyx)
  target_link_libraries(sardonyx_tools PUBLIC sardonyx_internal
    PRIVATE sardonyx_objects nlohmann_json::nlohmann_json CLI11::CLI11 re2::re2 utf8proc::utf8proc ICU::uc
    FastFloat::fast_float libzip::zip reproc++)
  if(SARDONYX_CODECS)
    # It is under the LGPL, so it stays a shared library, and out of libsardonyx.
    target_link_libraries(sardonyx_tools PRIVATE PkgConfig::libexif)
  endif()

  # Little here is hot, and the higher levels take much longer to compile.
  target_compile_options(sardonyx_tools PRIVATE $<$<CONFIG:Release>:-O1>)
  set_source_files_properties(
    tools/sardonyx/formats/csv.cpp tools/sardonyx/tables/cell_numbers.cpp tools/sardonyx/tables/exact_conversion.cpp tools/sardonyx/tables/row_parser.cpp
    PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)

  add_executable(sardonyx_command tools/sardonyx/main.cpp)
  set_target_properties(sardonyx_command PROPERTIES OUTPUT_NAME sardonyx)
  target_link_libraries(sardonyx_command PRIVATE sardonyx_tools)

  add_executable(sardonyx_soak EXCLUDE_FROM_ALL tools/soak/main.cpp)
  target_link_libraries(sardonyx_soak PRIVATE sardonyx sardonyx_internal)
endif()

if(SARDONYX_PYTHON)
  add_subdirectory(bindings/python)
endif()

if(SARDONYX_TESTS)
  add_executable(sardonyx_tests ${test_sources})
  target_link_libraries(sardonyx_tests PRIVATE sardonyx_tools GTest::gtest_main ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf)
  if(SARDONYX_CODECS)
    target_link_libraries(sardonyx_tests PRIVATE PkgConfig::turbojpeg)
  endif()
  # Optimising tests costs far more time than it saves.
  target_compile_options(sardonyx_tests PRIVATE -O0)
  enable_testing()
  add_test(NAME unit COMMAND sardonyx_tests --gtest_brief=1)
  if(SARDONYX_ONEDNN AND NOT SARDONYX_SANITIZERS)
    # The fast kernels again, as older CPUs run them.
    foreach(instruction_set SSE41 AVX2)
      add_test(NAME ${instruction_set} COMMAND sardonyx_tests --gtest_brief=1 --gtest_filter=*OneDnn*:*PostOps*)
      set_tests_properties(${instruction_set} PROPERTIES ENVIRONMENT ONEDNN_MAX_CPU_ISA=${instruction_set})
    endforeach()
    foreach(instruction_set AVX2_VNNI AVX512_CORE AVX512_CORE_BF16)
      add_test(NAME ${instruction_set} COMMAND sardonyx_tests --gtest_brief=1 --gtest_filter=OneDnnQuantized*:OneDnnFewBits*:OneDnnPrecision*:OneDnnGemm*:OneDnnWeights*)
      set_tests_properties(${instruction_set} PROPERTIES ENVIRONMENT ONEDNN_MAX_CPU_ISA=${instruction_set})
    endforeach()
  endif()

  add_executable(sardonyx_threads_test runtime/standalone/threads_test.cpp)
  target_link_libraries(sardonyx_threads_test PRIVATE sardonyx sardonyx_internal GTest::gtest_main)
  add_test(NAME threads COMMAND sardonyx_threads_test --gtest_brief=1)

  if(NOT SARDONYX_SANITIZERS)
    # The pool alone is compiled again, under ThreadSanitizer.
    add_executable(sardonyx_pool_test core/threads/standalone/pool_test.cpp core/threads/parallel.cpp core/threads/thread_pool.cpp)
    target_link_libraries(sardonyx_pool_test PRIVATE sardonyx_tools GTest::gtest_main)
    target_compile_options(sardonyx_pool_test PRIVATE -O1 -g1 -fsanitize=thread)
    target_link_options(sardonyx_pool_test PRIVATE -fsanitize=thread)
    add_test(NAME pool COMMAND sardonyx_pool_test --gtest_brief=1)
  endif()

  add_executable(sardonyx_allocation_test runtime/standalone/allocation_failure_test.cpp)
  target_link_libraries(sardonyx_allocation_test PRIVATE sardonyx_tools GTest::gtest_main)
  add_test(NAME allocation COMMAND sardonyx_allocation_test --gtest_brief=1)

  add_executable(sardonyx_random_graphs tools/random_graphs/main.cpp)
  sardonyx_add_folders(sardonyx_random_graphs tools/random_graphs)
  target_link_libraries(sardonyx_random_graphs PRIVATE sardonyx_tools CLI11::CLI11)
  target_compile_options(sardonyx_random_graphs PRIVATE $<$<CONFIG:Release>:-O1>)
  if(SARDONYX_SANITIZERS)
    add_test(NAME random_graphs COMMAND sardonyx_random_graphs --count 300)
  else()
    add_test(NAME random_graphs COMMAND sardonyx_random_graphs --count 3000 --cover 1)
  endif()

  if(SARDONYX_SANITIZERS MATCHES "fuzzer")
    foreach(target arrays images model text)
      add_executable(fuzz_${target} tools/fuzz/${target}.cpp tools/fuzz/harness.cpp)
      target_link_libraries(fuzz_${target} PRIVATE sardonyx_tools)
      target_link_options(fuzz_${target} PRIVATE -fsanitize=fuzzer)
    endforeach()
    target_sources(fuzz_model PRIVATE tools/fuzz/model_mutator.cpp)
    target_link_libraries(fuzz_model PRIVATE ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf)
  endif()

  add_subdirectory(examples EXCLUDE_FROM_ALL)
  add_subdirectory(distribution/host EXCLUDE_FROM_ALL)
endif()

if(SARDONYX_C_API)
  add_subdirectory(bindings/c)
endif()

if(SARDONYX_INSTALL)
  include(distribution/install.cmake)
endif()
