function(yoke_benchmark_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_library(yoke_benchmark_${name} STATIC ${arg_SOURCES})
  target_include_directories(yoke_benchmark_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(yoke_benchmark_${name} PUBLIC ${arg_LIBRARIES})
  yoke_warnings(yoke_benchmark_${name})
endfunction()

function(yoke_benchmark name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(yoke_benchmark_${name} ${arg_SOURCES})
  set_target_properties(yoke_benchmark_${name} PROPERTIES OUTPUT_NAME ${name})
  target_include_directories(yoke_benchmark_${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(yoke_benchmark_${name} PRIVATE ${arg_LIBRARIES})
  yoke_warnings(yoke_benchmark_${name})
endfunction()

yoke_benchmark(trace_cost SOURCES trace_cost.cpp LIBRARIES yoke::yoke)

yoke_benchmark_library(common
  SOURCES common/all_cores.cpp common/program.cpp
  LIBRARIES Threads::Threads)

if(YOKE_WITH_CUDA)
  yoke_benchmark_library(kernels
    SOURCES gpu/kernels.cu
    LIBRARIES yoke_benchmark_common CUDA::cudart_static)
  yoke_benchmark(yoke_gpu
    SOURCES gpu/yoke_chain.cpp gpu/yoke_layered.cpp gpu/yoke_main.cpp gpu/yoke_scale.cpp
    LIBRARIES yoke_benchmark_kernels yoke::yoke)
endif()

if(YOKE_WITH_CUDA AND TARGET CUDA::cublas AND TARGET CUDA::cusolver)
  yoke_benchmark_library(tiles
    SOURCES dense/gpu_tiles.cpp dense/problems.cpp dense/tiled_matrix.cpp
    LIBRARIES yoke_benchmark_kernels CUDA::cublas CUDA::cusolver)
  yoke_benchmark(cuda SOURCES dense/cuda.cpp LIBRARIES yoke_benchmark_tiles)

  pkg_check_modules(YOKE_OPENBLAS QUIET IMPORTED_TARGET openblas)
  if(YOKE_OPENBLAS_FOUND)
    yoke_benchmark(yoke_dense
      SOURCES dense/cpu_tiles.cpp dense/yoke_algorithms.cpp dense/yoke_main.cpp dense/yoke_mix.cpp
      LIBRARIES yoke_benchmark_tiles yoke::yoke PkgConfig::YOKE_OPENBLAS)
  endif()

  find_path(YOKE_CUDASTF_INCLUDE_DIR cuda/experimental/stf.cuh PATH_SUFFIXES cccl)
  if(YOKE_CUDASTF_INCLUDE_DIR AND TARGET CUDA::cuda_driver)
    yoke_benchmark(cudastf SOURCES dense/cudastf.cu LIBRARIES yoke_benchmark_tiles CUDA::cuda_driver)
    # With -I, its copy of CCCL comes before the toolkit's.
    target_include_directories(yoke_benchmark_cudastf PRIVATE ${YOKE_CUDASTF_INCLUDE_DIR})
    target_compile_options(yoke_benchmark_cudastf PRIVATE --expt-relaxed-constexpr --extended-lambda)
    set_target_properties(yoke_benchmark_cudastf PROPERTIES COMPILE_WARNING_AS_ERROR OFF)
  endif()
endif()
