# The extension module eddy._core, and the copy of OpenBLAS that it loads from eddy/libs.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)

execute_process(
  COMMAND ${Python_EXECUTABLE} -c "import scipy_openblas32 as blas; print(blas.get_lib_dir())"
  OUTPUT_VARIABLE openblas_directory OUTPUT_STRIP_TRAILING_WHITESPACE
  COMMAND_ERROR_IS_FATAL ANY)
file(GLOB openblas_files ${openblas_directory}/*.so* ${openblas_directory}/*.dylib)
file(GLOB openblas_licence ${openblas_directory}/../../scipy_openblas32-*/licenses/LICENSE.txt)
if(NOT openblas_licence)
  message(FATAL_ERROR "scipy-openblas32 came without the licence that the wheel has to carry")
endif()

file(GLOB extension_sources CONFIGURE_DEPENDS src/python/*.c)
Python_add_library(_core MODULE WITH_SOABI ${extension_sources})
target_link_libraries(_core PRIVATE eddy_static Python::NumPy)

install(TARGETS _core DESTINATION eddy COMPONENT python)
install(FILES ${openblas_files} ${openblas_licence} DESTINATION eddy/libs COMPONENT python)

if(EDDY_IN_PLACE)
  set(package ${PROJECT_SOURCE_DIR}/python/eddy)
  set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
  file(CREATE_LINK ${openblas_directory} ${package}/libs SYMBOLIC)
endif()
