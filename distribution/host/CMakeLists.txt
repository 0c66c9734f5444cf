# A program that embeds Sardonyx and is hard on it. archive_test.py builds it with the system's own tools.
cmake_minimum_required(VERSION 3.25)
project(SardonyxHost LANGUAGES CXX)

if(NOT TARGET Sardonyx::sardonyx)
  find_package(Sardonyx REQUIRED)
endif()

add_executable(host main.cpp support.cpp independence.cpp survival.cpp)
target_link_libraries(host PRIVATE Sardonyx::sardonyx)
target_compile_options(host PRIVATE -O1 -fopenmp)
target_link_options(host PRIVATE -fopenmp)

add_library(plugin MODULE plugin.cpp)
target_link_libraries(plugin PRIVATE Sardonyx::sardonyx)
