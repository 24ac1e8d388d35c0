# Gives one of Yoke's own targets the project's warnings.
function(yoke_warnings target)
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wpedantic;-Wshadow;-Wconversion;-Wno-sign-conversion>"
    "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra>")
  # Clang warns about the insides of libstdc++ 12's std::stable_sort.
  target_compile_options(${target} PRIVATE
    $<$<COMPILE_LANG_AND_ID:CXX,Clang>:-Wno-deprecated-declarations>)
  # Checks that members are touched only under the locks that they name.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,Clang>:-Wthread-safety>)
endfunction()

# Adds a library that is part of Yoke's insides, and includes by paths from the project's root.
function(yoke_internal_library target type)
  add_library(${target} ${type} ${ARGN})
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${target} PUBLIC yoke_headers)
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON)
  # Lets a preset optimise the code that tests spend their time in, and nothing else.
  target_compile_options(${target} PRIVATE ${YOKE_LIBRARY_OPTIONS})
  yoke_warnings(${target})
endfunction()

# Versions a shared library, and has it export Yoke's own names alone. Its `new` draws on Yoke's reserve of memory.
function(yoke_shared_library target)
  target_link_options(${target} PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
  target_sources(${target} PRIVATE ${PROJECT_SOURCE_DIR}/runtime/api/reserving_new.cpp)
  target_link_options(${target} PRIVATE LINKER:--wrap=_Znwm,--wrap=_Znam,--wrap=_ZnwmSt11align_val_t)
  set_target_properties(${target} PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} INSTALL_RPATH_USE_LINK_PATH ON)
endfunction()
