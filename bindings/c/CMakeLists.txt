# libonnxruntime.so.1: ONNX Runtime's C API over our public one. See docs/c_api.md.
find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_c_api.h HINTS ENV ONNXRUNTIME_PREFIX
  PATH_SUFFIXES include include/onnxruntime include/onnxruntime/core/session onnxruntime onnxruntime/core/session)
set(headers ${ONNXRUNTIME_INCLUDE_DIR})
set(header_api 0)
if(EXISTS ${headers}/onnxruntime_c_api.h)
  file(STRINGS ${headers}/onnxruntime_c_api.h definition REGEX "^#define ORT_API_VERSION ")
  string(REGEX MATCH "[0-9]+" header_api "${definition}")
endif()
if(header_api LESS 24)
  message(WARNING "libonnxruntime is left out: set ONNXRUNTIME_PREFIX to where ONNX Runtime 1.24 or later is installed")
  return()
endif()
include(generate.cmake)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(sardonyx_c_api SHARED ${sources})
target_include_directories(sardonyx_c_api SYSTEM PRIVATE ${headers})
target_link_libraries(sardonyx_c_api PRIVATE sardonyx sardonyx_internal Threads::Threads)
# Little here is hot, and the higher levels take much longer to compile.
target_compile_options(sardonyx_c_api PRIVATE $<$<CONFIG:Release>:-O1>)
# The thread of RunAsync may outlive a `dlclose`.
target_link_options(sardonyx_c_api PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map LINKER:-z,nodelete)
# It has a folder of its own, so that only the programs that are pointed there take it for ONNX Runtime's.
set_target_properties(sardonyx_c_api PROPERTIES
  OUTPUT_NAME onnxruntime SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/onnxruntime
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON LINK_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/exports.map)

find_library(ONNXRUNTIME_LIBRARY onnxruntime HINTS ENV ONNXRUNTIME_PREFIX PATH_SUFFIXES lib)
if(SARDONYX_TESTS AND ONNXRUNTIME_LIBRARY)
  file(GLOB tests CONFIGURE_DEPENDS tests/*.cpp)
  add_executable(sardonyx_c_api_test ${tests})
  add_dependencies(sardonyx_c_api_test sardonyx_c_api)
  target_include_directories(sardonyx_c_api_test SYSTEM PRIVATE ${headers})
  target_link_libraries(sardonyx_c_api_test PRIVATE
    sardonyx_internal GTest::gtest_main ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf ${ONNXRUNTIME_LIBRARY})
  target_compile_options(sardonyx_c_api_test PRIVATE -O0)

  # One program, linked with ONNX Runtime, must pass on both libraries. So what it expects is what the real one does.
  # Its own search path must therefore lead to neither.
  set_target_properties(sardonyx_c_api_test PROPERTIES
    BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $<TARGET_FILE_DIR:GTest::gtest_main>)
  cmake_path(GET ONNXRUNTIME_LIBRARY PARENT_PATH real_folder)
  add_test(NAME c_api COMMAND sardonyx_c_api_test --gtest_brief=1)
  set_tests_properties(c_api PROPERTIES ENVIRONMENT LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/onnxruntime)
  if(NOT SARDONYX_SANITIZERS)
    add_test(NAME c_api_on_onnxruntime COMMAND sardonyx_c_api_test --gtest_brief=1 --gtest_filter=-Sardonyx*)
    set_tests_properties(c_api_on_onnxruntime PROPERTIES ENVIRONMENT LD_LIBRARY_PATH=${real_folder})
  endif()
endif()
