# Builds against an installed eddy: cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.20)
project(eddy_examples LANGUAGES C CXX)

find_package(eddy 0.1 REQUIRED)
find_package(Threads REQUIRED)

add_executable(nested_blocks nested_blocks.c)
target_link_libraries(nested_blocks PRIVATE eddy::eddy_static)

add_executable(threads threads.cpp)
target_compile_features(threads PRIVATE cxx_std_17)
target_link_libraries(threads PRIVATE eddy::eddy Threads::Threads)
