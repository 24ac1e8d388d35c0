yoke_test_program(store_tests SOURCES store_test.cpp LIBRARIES yoke_starpu_import)
target_compile_definitions(store_tests PRIVATE DATA_PATH="${PROJECT_SOURCE_DIR}/tests/data")
