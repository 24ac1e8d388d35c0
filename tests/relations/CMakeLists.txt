# Placeholders and children, which only bindings reach.
yoke_test_program(relations_tests
  SOURCES children_test.cpp placeholder_test.cpp random_test.cpp
  LIBRARIES yoke_test_kernels yoke_simulation)
