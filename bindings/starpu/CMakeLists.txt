# StarPU's interface. Its headers, library and pkg-config files make a prefix that is laid out as
# StarPU's own. That is `starpu` in the build tree, and `yoke/starpu` under the installed libraries.
set(prefix ${PROJECT_BINARY_DIR}/starpu)
set(yoke_starpu_folder yoke/starpu)
set(yoke_starpu_folder ${yoke_starpu_folder} PARENT_SCOPE)

set(starpu_with_cuda 0)
if(YOKE_WITH_CUDA)
  set(starpu_with_cuda 1)
  list(GET CUDAToolkit_INCLUDE_DIRS 0 cuda_include)
  set(starpu_cuda_cflags "-I${cuda_include}")
  set(starpu_cuda_libs
    "-L${CUDAToolkit_LIBRARY_DIR} -Wl,-rpath,${CUDAToolkit_LIBRARY_DIR} -lcusolver -lcusparse -lcublas -lcudart")
endif()

# A program's OpenCL code needs OpenCL's header and loader, so only a second file turns it on.
function(yoke_starpu_package name)
  configure_file(starpu.pc.in ${prefix}/lib/pkgconfig/${name}.pc @ONLY)
  set(starpu_opencl_cflags -DYOKE_STARPU_OPENCL)
  set(starpu_opencl_libs -lOpenCL)
  configure_file(starpu.pc.in ${prefix}/lib/pkgconfig-opencl/${name}.pc @ONLY)
endfunction()

file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/include include/*.h include/*.f90)
# Programs include these too, but starpu.h has all that they declare.
set(other_headers bound cublas disk fxt hash helper heteroprio rand sched_ctx scheduler task_bundle
  task_dep thread_util)
# The interfaces are those of these two releases.
foreach(version 3.10 4.7)
  string(REGEX MATCH "(.+)\\.(.+)" parts ${version})
  set(starpu_minor ${CMAKE_MATCH_1})
  set(starpu_release ${CMAKE_MATCH_2})
  set(folder ${prefix}/include/starpu/1.${starpu_minor})
  configure_file(include/starpu_config.h.in ${folder}/starpu_config.h @ONLY)
  foreach(header IN LISTS headers)
    configure_file(include/${header} ${folder}/${header} COPYONLY)
  endforeach()
  foreach(name IN LISTS other_headers)
    file(CONFIGURE OUTPUT ${folder}/starpu_${name}.h CONTENT "#include <starpu.h>\n")
  endforeach()
  yoke_starpu_package(starpu-1.${starpu_minor})
  file(CREATE_LINK libyoke-starpu.so ${prefix}/lib/libstarpu-1.${starpu_minor}.so SYMBOLIC)
  if(YOKE_WITH_MPI)
    configure_file(mpi/starpu_mpi.h ${folder}/starpu_mpi.h COPYONLY)
    configure_file(mpi/starpumpi.pc.in ${prefix}/lib/pkgconfig/starpumpi-1.${starpu_minor}.pc @ONLY)
    file(CREATE_LINK libyoke-starpumpi.so ${prefix}/lib/libstarpumpi-1.${starpu_minor}.so SYMBOLIC)
  endif()
endforeach()
yoke_starpu_package(libstarpu)

add_library(yoke_starpu_headers INTERFACE)
target_include_directories(yoke_starpu_headers SYSTEM INTERFACE ${folder})

yoke_internal_library(yoke_starpu_parts OBJECT
  access/acquire.cpp
  access/builtin_data.cpp
  access/partitions.cpp
  access/properties.cpp
  access/registration.cpp
  base/misuse.cpp
  base/opencl_calls.cpp
  base/session.cpp
  base/utilities.cpp
  data/builtin_ops.cpp
  data/copies.cpp
  data/dense.cpp
  data/filters.cpp
  data/interfaces.cpp
  data/tenants.cpp
  data/memory.cpp
  fortran/codelets.cpp
  fortran/constants.cpp
  fortran/data.cpp
  fortran/filters.cpp
  fortran/glue.cpp
  fortran/machine.cpp
  fortran/tasks.cpp
  machine/libraries.cpp
  machine/lifecycle.cpp
  machine/opencl_helpers.cpp
  machine/opencl_programs.cpp
  machine/profiling.cpp
  machine/settings.cpp
  machine/workers.cpp
  order/aliases.cpp
  order/gate.cpp
  order/handle.cpp
  order/kernels.cpp
  order/opencl_operands.cpp
  order/uses.cpp
  tasks/body.cpp
  tasks/bound.cpp
  tasks/builtin_tasks.cpp
  tasks/contexts.cpp
  tasks/dependencies.cpp
  tasks/insertion.cpp
  tasks/models.cpp
  tasks/packing.cpp
  tasks/routes.cpp
  tasks/submission.cpp
  tasks/task_calls.cpp)
target_link_libraries(yoke_starpu_parts PUBLIC yoke yoke_support yoke_starpu_headers PkgConfig::YOKE_HWLOC
  ${CMAKE_DL_LIBS})

if(YOKE_WITH_CUDA)
  target_sources(yoke_starpu_parts PRIVATE base/cuda_calls.cpp machine/cuda_helpers.cpp)
  target_include_directories(yoke_starpu_headers SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(yoke_starpu_parts PUBLIC CUDA::cudart_static)
  foreach(library cublas cusolver cusparse)
    # Its name as the loader knows it, such as libcublas.so.13.
    file(REAL_PATH "${CUDA_${library}_LIBRARY}" file)
    string(REGEX MATCH "lib${library}\\.so(\\.[0-9]+)?" file "${file}")
    string(TOUPPER ${library} name)
    target_compile_definitions(yoke_starpu_parts PRIVATE YOKE_${name}_FILE="${file}")
  endforeach()
else()
  target_sources(yoke_starpu_parts PRIVATE base/no_cuda.cpp)
endif()

add_library(yoke_starpu SHARED)
add_library(yoke::starpu ALIAS yoke_starpu)
target_link_libraries(yoke_starpu PUBLIC yoke_starpu_headers PRIVATE yoke_starpu_parts)
yoke_shared_library(yoke_starpu)
set_target_properties(yoke_starpu PROPERTIES OUTPUT_NAME yoke-starpu LIBRARY_OUTPUT_DIRECTORY ${prefix}/lib)
set_property(TARGET yoke_starpu APPEND PROPERTY INSTALL_RPATH $ORIGIN/../../..)
# Workers may be running its code when a plug-in that loaded it goes.
target_link_options(yoke_starpu PRIVATE LINKER:-z,nodelete LINKER:-Bsymbolic-functions)

set(destination ${CMAKE_INSTALL_LIBDIR}/${yoke_starpu_folder})
install(DIRECTORY ${prefix}/ DESTINATION ${destination} COMPONENT core
  PATTERN libyoke-starpu.so* EXCLUDE PATTERN *starpumpi* EXCLUDE PATTERN starpu_mpi.h EXCLUDE)
install(TARGETS yoke_starpu LIBRARY DESTINATION ${destination}/lib COMPONENT core)

if(YOKE_WITH_MPI)
  add_subdirectory(mpi)
endif()
