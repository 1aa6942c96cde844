# Links the OpenMP and C++ runtimes by name, not through imported targets, so that a project which
# has enabled only C can link the static library too. Sets PADLESS_RUNTIME_LINK_FLAGS.
set(PADLESS_RUNTIME_LINK_FLAGS "")

if(PADLESS_OPENMP)
  find_package(OpenMP COMPONENTS CXX)
endif()
if(PADLESS_OPENMP AND OpenMP_CXX_FOUND)
  separate_arguments(openmp_flags NATIVE_COMMAND "${OpenMP_CXX_FLAGS}")
  target_compile_options(padless PRIVATE ${openmp_flags})
  target_include_directories(padless SYSTEM PRIVATE ${OpenMP_CXX_INCLUDE_DIRS})
  foreach(name IN LISTS OpenMP_CXX_LIB_NAMES)
    # LLVM's runtime is in no directory that a linker searches.
    if(name MATCHES "^(gomp|pthread)$")
      list(APPEND PADLESS_RUNTIME_LINK_FLAGS -l${name})
    else()
      list(APPEND PADLESS_RUNTIME_LINK_FLAGS ${OpenMP_${name}_LIBRARY})
    endif()
  endforeach()
  # To keep the OpenMP runtime loaded. Since glibc 2.34 this is part of the C library.
  list(TRANSFORM CMAKE_DL_LIBS PREPEND -l OUTPUT_VARIABLE dl_flags)
  list(APPEND PADLESS_RUNTIME_LINK_FLAGS ${dl_flags})
  target_link_libraries(padless PRIVATE ${PADLESS_RUNTIME_LINK_FLAGS})
endif()

foreach(name stdc++ c++ m)
  if(name IN_LIST CMAKE_CXX_IMPLICIT_LINK_LIBRARIES)
    list(APPEND PADLESS_RUNTIME_LINK_FLAGS -l${name})
    # Only for a C linker: a C++ one adds them itself, perhaps statically.
    if(NOT BUILD_SHARED_LIBS)
      target_link_libraries(padless INTERFACE $<$<LINK_LANGUAGE:C>:${name}>)
    endif()
  endif()
endforeach()
