# Reads Markdown. Text stays in quoted strings, since a list would split it at semicolons.

# The README and the pages under docs/, relative to `root`. Further arguments go to file(GLOB).
function(list_pages result root)
  file(GLOB_RECURSE pages RELATIVE "${root}" ${ARGN} "${root}/docs/*.md")
  set(${result} README.md ${pages} PARENT_SCOPE)
endfunction()

# Takes the first fenced block off the text in `rest`, which starts with a line break. Sets `prose`
# to what came before it, `language` and `code`. If there is none, `prose` is all and `rest` empty.
function(take_block)
  set(language "")
  set(code "")
  if("${rest}" MATCHES "\n[ >]*(```+|~~~+) *([^ \n]*)[^\n]*")
    set(opening "${CMAKE_MATCH_0}")
    set(fence "${CMAKE_MATCH_1}")
    set(language "${CMAKE_MATCH_2}")
    split_at("${opening}" prose)
    set(code "${rest}")
    if("${rest}" MATCHES "\n[ >]*${fence}")
      split_at("${CMAKE_MATCH_0}" code)
    else()
      set(language "unclosed")
      set(rest "")
    endif()
  else()
    set(prose "${rest}")
    set(rest "")
  endif()
  return(PROPAGATE rest prose language code)
endfunction()

# Moves what precedes `mark` from `rest` to `before`, and drops the mark.
function(split_at mark before)
  string(FIND "${rest}" "${mark}" start)
  string(LENGTH "${mark}" length)
  math(EXPR end "${start} + ${length}")
  string(SUBSTRING "${rest}" 0 ${start} ${before})
  string(SUBSTRING "${rest}" ${end} -1 rest)
  return(PROPAGATE rest ${before})
endfunction()

function(count_breaks result text)
  string(REGEX REPLACE "[^\n]+" "" breaks "${text}")
  string(LENGTH "${breaks}" ${result})
  return(PROPAGATE ${result})
endfunction()
