# Builds libeddy, the eddy command and the C tests, none of which needs Python, and with
# EDDY_PYTHON the extension module.
cmake_minimum_required(VERSION 3.20)
project(eddy VERSION 0.1.0 LANGUAGES C)

option(EDDY_PYTHON "Build the extension module, with OpenBLAS bundled" OFF)
option(EDDY_IN_PLACE "Put the extension module in python/eddy" OFF)
option(EDDY_TESTS "Build the C tests" ON)
option(EDDY_WERROR "Treat warnings as errors" OFF)
option(EDDY_FIND_BLAS "Without EDDY_PYTHON, link the system's BLAS and LAPACK if it has them" ON)
option(EDDY_FUZZ "Build the libFuzzer targets, which need clang" OFF)
set(EDDY_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()
# Assertions stay on: they guard the compiler, and no inner loop has one.
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include_directories(src include)
# Flags in CFLAGS or LDFLAGS must not change results, nor switch off the host's subnormal numbers.
add_link_options(-fno-fast-math -fno-unsafe-math-optimizations)
add_compile_options(-fno-fast-math -Wall -Wextra -fopenmp-simd -fno-math-errno -fno-trapping-math
                    -ffp-contract=off -ffunction-sections -fdata-sections)
add_link_options($<IF:$<PLATFORM_ID:Darwin>,LINKER:-dead_strip,LINKER:--gc-sections>)
if(EDDY_WERROR)
  add_compile_options(-Werror)
endif()
if(EDDY_SANITIZE)
  add_compile_options(-fsanitize=${EDDY_SANITIZE} -fno-sanitize-recover=all -O1 -g1
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${EDDY_SANITIZE})
endif()
if(EDDY_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link -fno-sanitize-coverage=stack-depth -DEDDY_FUEL=2048)
endif()

# ---- The library ----

file(GLOB library_sources CONFIGURE_DEPENDS src/*/*.c)
list(FILTER library_sources EXCLUDE REGEX "/src/(python|cli)/[^/]*$")

# Generated code is compiled, and shipped, with the runtime's own text.
file(GLOB embedded RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS
     src/base/* src/runtime/* src/call/* include/eddy_data.h)
add_custom_command(
  OUTPUT embedded.c
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} "-DPATHS=${embedded}"
          -DOUTPUT=embedded.c -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${embedded} cmake/embed.cmake
  VERBATIM)

add_library(eddy_objects OBJECT ${library_sources} embedded.c)
if(EDDY_SANITIZE AND NOT EDDY_FUZZ)
  # Outside the kernels, optimising takes longer than the tests that it would speed up.
  set(cool_sources ${library_sources})
  list(FILTER cool_sources EXCLUDE REGEX "/src/(base|runtime)/[^/]*$")
  set_source_files_properties(${cool_sources} PROPERTIES COMPILE_OPTIONS -O0)
endif()
set_source_files_properties(src/api/program.c PROPERTIES
                            COMPILE_DEFINITIONS EDDY_VERSION="${PROJECT_VERSION}")

# Names and paths rather than targets, so that the installed package needs no other.
find_package(Threads REQUIRED)
set(system_libraries ${CMAKE_THREAD_LIBS_INIT} m ${CMAKE_DL_LIBS})
if(EDDY_FIND_BLAS AND NOT EDDY_PYTHON)
  find_package(LAPACK QUIET)
  if(LAPACK_FOUND)
    target_compile_definitions(eddy_objects PRIVATE EDDY_SYSTEM_BLAS)
    list(PREPEND system_libraries ${LAPACK_LIBRARIES})
  endif()
endif()

add_library(eddy_static STATIC $<TARGET_OBJECTS:eddy_objects>)
add_library(eddy_shared SHARED $<TARGET_OBJECTS:eddy_objects>)
target_link_libraries(eddy_static PUBLIC ${system_libraries})
target_link_libraries(eddy_shared PRIVATE ${system_libraries})
set_target_properties(eddy_static eddy_shared PROPERTIES OUTPUT_NAME eddy)
include(cmake/install.cmake)

# ---- The command ----

file(GLOB command_sources CONFIGURE_DEPENDS src/cli/*.c)
add_executable(eddy ${command_sources})
target_link_libraries(eddy PRIVATE eddy_static)
if(SKBUILD)
  install(TARGETS eddy DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
else()
  install(TARGETS eddy COMPONENT c)
endif()

if(EDDY_PYTHON)
  include(cmake/python.cmake)
endif()

# ---- The C tests ----

if(EDDY_TESTS)
  enable_testing()
  file(GLOB test_sources CONFIGURE_DEPENDS tests/c/test_*.c)
  foreach(source ${test_sources})
    get_filename_component(test ${source} NAME_WE)
    add_executable(${test} ${source})
    target_link_libraries(${test} PRIVATE eddy_static)
    add_test(NAME ${test} COMMAND ${test} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    # Without the pool, every buffer meets the sanitizers and the allocator that tests make fail.
    set_tests_properties(${test} PROPERTIES TIMEOUT 300
                         ENVIRONMENT "EDDY_CACHE_DIR=${PROJECT_BINARY_DIR}/cache;EDDY_POOL_BYTES=0")
  endforeach()

  add_test(NAME installed WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
           COMMAND sh tests/c/installed.sh ${PROJECT_BINARY_DIR} ${CMAKE_INSTALL_LIBDIR})
  set_tests_properties(installed PROPERTIES SKIP_RETURN_CODE 77)
  if(EDDY_SANITIZE)
    set_tests_properties(installed PROPERTIES ENVIRONMENT
                         "CFLAGS=-fsanitize=${EDDY_SANITIZE};CXXFLAGS=-fsanitize=${EDDY_SANITIZE}")
  endif()
endif()

if(EDDY_FUZZ)
  foreach(reader file text npy npz)
    add_executable(fuzz_${reader} tests/fuzz/fuzz_${reader}.c)
    target_link_libraries(fuzz_${reader} PRIVATE eddy_static -fsanitize=fuzzer)
  endforeach()
endif()
