# A user's project. scripts/test-package copies it out of the checkout and builds it.
cmake_minimum_required(VERSION 3.25)
project(outside LANGUAGES CXX)

if(YOKE_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(yoke GIT_REPOSITORY ${YOKE_GIT_URL} GIT_TAG ${YOKE_GIT_TAG})
  FetchContent_MakeAvailable(yoke)
else()
  find_package(yoke 0.1 REQUIRED)
endif()

enable_testing()
add_custom_target(programs)
function(add_program name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE yoke::yoke)
  add_dependencies(programs ${name})
  add_test(NAME ${name} COMMAND ${name})
endfunction()

add_program(plain plain.cpp)

include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  enable_language(CUDA)
  add_program(scale scale.cu)
endif()
