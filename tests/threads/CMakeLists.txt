# It links GCC's OpenMP whatever the compiler, since that one binds the main thread before main.
add_executable(thread_user program.cpp)
target_link_libraries(thread_user PRIVATE yoke::yoke gomp)
yoke_warnings(thread_user)

yoke_test_program(thread_tests SOURCES threads_test.cpp LIBRARIES yoke_subprocess)
target_compile_definitions(thread_tests PRIVATE PROGRAM_PATH="$<TARGET_FILE:thread_user>")
add_dependencies(thread_tests thread_user)
