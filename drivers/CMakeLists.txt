yoke_internal_library(yoke_drivers STATIC
  cpu/cgroup_quota.cpp cpu/cores.cpp cpu/rapl.cpp cpu/topology.cpp cuda/launcher.cpp
  energy_counter.cpp gpu_locals.cpp pinned_memory.cpp sim/sim_device.cpp transfer.cpp)
target_link_libraries(yoke_drivers PUBLIC yoke_support PRIVATE PkgConfig::YOKE_HWLOC)
if(YOKE_WITH_CUDA)
  target_sources(yoke_drivers PRIVATE
    cuda/cuda_clock.cpp cuda/cuda_device.cpp cuda/cuda_energy.cpp cuda/cuda_host.cpp
    cuda/cuda_stager.cpp cuda/cuda_stream.cpp cuda/reduction_kernels.cu)
  target_sources(yoke_drivers PRIVATE cuda/cuda_copy.cpp cuda/cuda_inspection.cpp cuda/cuda_pointers.cpp)
  if(YOKE_LIBRARY_ARCHITECTURES)
    set_target_properties(yoke_drivers PROPERTIES CUDA_ARCHITECTURES "${YOKE_LIBRARY_ARCHITECTURES}")
  endif()
  # The static runtime loads the driver on demand, so programs start where there is none.
  target_link_libraries(yoke_drivers PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
else()
  target_sources(yoke_drivers PRIVATE cuda/no_cuda.cpp)
endif()
