yoke_internal_library(yoke_mpi_parts OBJECT
  api.cpp
  chunks.cpp
  communicator.cpp
  coordinator.cpp
  coordinator_data.cpp
  copies.cpp
  progress_thread.cpp
  departures.cpp
  exchange.cpp
  failures.cpp
  journal.cpp
  library.cpp
  lookahead.cpp
  messages.cpp
  partials.cpp
  placement.cpp
  record.cpp
  record_pool.cpp
  stand_in.cpp
  station.cpp
  wire.cpp)
target_link_libraries(yoke_mpi_parts PUBLIC yoke yoke_support MPI::MPI_CXX)

# A library of its own, so that the core never links MPI.
add_library(yoke_mpi SHARED $<TARGET_OBJECTS:yoke_mpi_parts>)
add_library(yoke::mpi ALIAS yoke_mpi)
target_link_libraries(yoke_mpi PUBLIC yoke MPI::MPI_CXX PRIVATE yoke_support)
yoke_shared_library(yoke_mpi)
set_target_properties(yoke_mpi PROPERTIES EXPORT_NAME mpi)
set_property(TARGET yoke_mpi APPEND PROPERTY INSTALL_RPATH $ORIGIN)
