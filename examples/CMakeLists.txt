# A project of its own: cmake -S examples -B build/examples -DCMAKE_PREFIX_PATH=/where/sardonyx/is
cmake_minimum_required(VERSION 3.25)
project(SardonyxExamples LANGUAGES CXX)

if(NOT TARGET Sardonyx::sardonyx)
  find_package(Sardonyx REQUIRED)
endif()

foreach(example classify serve custom_operator decode detect_speech)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE Sardonyx::sardonyx)
endforeach()
