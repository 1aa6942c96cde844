# Chooses the default executor, and links the OpenMP and C++ runtimes. Those go by name, not through
# imported targets, so that a project which has enabled only C can link the static library too.
# Sets PADLESS_RUNTIME_LINK_FLAGS.
set(PADLESS_RUNTIME_LINK_FLAGS "")

if(PADLESS_OPENMP)
  find_package(OpenMP COMPONENTS CXX QUIET)
endif()
if(NOT PADLESS_OPENMP)
  target_sources(padless PRIVATE src/runtime/threads_none.cc)
elseif(NOT OpenMP_CXX_FOUND)
  message(STATUS "The compiler has no OpenMP, so padless will start threads of its own")
  target_sources(padless PRIVATE src/runtime/threads_own.cc)
else()
  target_sources(padless PRIVATE src/runtime/threads_openmp.cc)
  separate_arguments(openmp_flags NATIVE_COMMAND "${OpenMP_CXX_FLAGS}")
  set_source_files_properties(src/runtime/threads_openmp.cc PROPERTIES
    COMPILE_OPTIONS "${openmp_flags}" INCLUDE_DIRECTORIES "${OpenMP_CXX_INCLUDE_DIRS}")
  foreach(name IN LISTS OpenMP_CXX_LIB_NAMES)
    # LLVM's runtime is in no directory that a linker searches.
    if(name MATCHES "^(gomp|pthread)$")
      list(APPEND PADLESS_RUNTIME_LINK_FLAGS -l${name})
    else()
      list(APPEND PADLESS_RUNTIME_LINK_FLAGS ${OpenMP_${name}_LIBRARY})
    endif()
  endforeach()
endif()
# Since glibc 2.34 both are part of the C library.
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  list(APPEND PADLESS_RUNTIME_LINK_FLAGS -lpthread -ldl)
  list(REMOVE_DUPLICATES PADLESS_RUNTIME_LINK_FLAGS)
endif()
target_link_libraries(padless PRIVATE ${PADLESS_RUNTIME_LINK_FLAGS})

foreach(name stdc++ c++ m)
  if(name IN_LIST CMAKE_CXX_IMPLICIT_LINK_LIBRARIES)
    list(APPEND PADLESS_RUNTIME_LINK_FLAGS -l${name})
    # Only for a C linker: a C++ one adds them itself, perhaps statically.
    if(NOT BUILD_SHARED_LIBS)
      target_link_libraries(padless INTERFACE $<$<LINK_LANGUAGE:C>:${name}>)
    endif()
  endif()
endforeach()
