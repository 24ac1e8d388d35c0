add_library(yoke_mistakes OBJECT mistakes.cpp)
target_link_libraries(yoke_mistakes PRIVATE yoke_headers)

function(yoke_compile_error mistake message)
  add_test(NAME CompileError.${mistake}
    COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only -D${mistake}
            -I${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR}/mistakes.cpp)
  set_tests_properties(CompileError.${mistake} PROPERTIES
    PASS_REGULAR_EXPRESSION "error[^\n]*yoke: ${message}")
endfunction()

yoke_compile_error(WRONG_ELEMENT "parameter 2 needs a yoke::Data handle")
yoke_compile_error(WRONG_ARGUMENT "parameter 3 cannot be made from")
yoke_compile_error(TOO_FEW "parameter 3 has no argument")
yoke_compile_error(TOO_MANY "parameter 2 does not exist")
yoke_compile_error(WRITES_CONST_DATA "parameter 1 is written, but its data is const")
yoke_compile_error(OVERWRITES_INPUT "parameter 2 is read-only")
yoke_compile_error(REFERENCE "parameter 2 is a reference")
yoke_compile_error(HANDLE "parameter 1 is a handle")
yoke_compile_error(STRING_VIEW "parameter 3 is a span or string_view")
yoke_compile_error(SPAN "parameter 1 is a span")
yoke_compile_error(BODY_WRITES_INPUT "a CPU body must accept")
yoke_compile_error(TEMPORARY "a temporary container")
yoke_compile_error(NOT_TRIVIAL "elements must be trivially copyable")
