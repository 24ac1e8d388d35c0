target_sources(api_tests PRIVATE
  coexistence_test.cpp fork_test.cpp overlap_test.cpp refusal_test.cpp shutdown_test.cpp
  ../store/child.cpp)
target_sources(unit_tests PRIVATE overlap_index_test.cpp)
