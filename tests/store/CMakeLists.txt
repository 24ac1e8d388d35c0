yoke_test_program(store_tests
  SOURCES child.cpp concurrency_test.cpp file_system.cpp footprint_test.cpp format_test.cpp
          fuzz_test.cpp locale_test.cpp origins_test.cpp records_test.cpp starpu_test.cpp
          store_test.cpp
  LIBRARIES yoke_starpu_import nlohmann_json::nlohmann_json)
target_compile_definitions(store_tests PRIVATE DATA_PATH="${PROJECT_SOURCE_DIR}/tests/data")
