# What a wheel holds beside the Python sources: the extension module, the command and our copy of oneDNN.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# Debian's pyconfig.h includes another from the folder above, where a compiler with a sysroot of its own does not look.
list(GET Python_INCLUDE_DIRS 0 python_headers)
add_compile_options(-idirafter${python_headers}/..)

nanobind_add_module(sardonyx_python STABLE_ABI NB_SUPPRESS_WARNINGS NOMINSIZE
  native/interruption.cpp native/model.cpp native/module.cpp native/runner.cpp native/values.cpp)
target_include_directories(sardonyx_python PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(sardonyx_python PRIVATE SARDONYX_VERSION="${PROJECT_VERSION}")
target_compile_options(sardonyx_python PRIVATE -Wall -Wextra -Wno-missing-field-initializers)
target_link_libraries(sardonyx_python PRIVATE sardonyx Python::NumPy)
target_link_options(sardonyx_python PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map)

set(search_path BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON INSTALL_RPATH)
set_target_properties(sardonyx_python PROPERTIES OUTPUT_NAME _native ${search_path} $ORIGIN/lib)
set_target_properties(sardonyx_command PROPERTIES ${search_path} $ORIGIN/../lib)
install(TARGETS sardonyx_python DESTINATION sardonyx)
install(TARGETS sardonyx_command DESTINATION sardonyx/bin)
if(SARDONYX_ONEDNN)
  install(FILES ${private_onednn_file} DESTINATION sardonyx/lib)
endif()

# Libraries from a conda environment are bundled. Those of the system are used where they are.
get_target_property(onnx_library ONNX::onnx LOCATION)
cmake_path(SET environment NORMALIZE ${onnx_library}/../..)
if(EXISTS ${environment}/conda-meta)
  install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND
    \"${CMAKE_COMMAND}\" -E env --modify \"PATH=path_list_prepend:${environment}/bin\"
    python -E -B \"${PROJECT_SOURCE_DIR}/distribution/bundle_package.py\"
    \"\${CMAKE_INSTALL_PREFIX}/sardonyx\" \"${nanobind_ROOT}/..\")")
endif()
