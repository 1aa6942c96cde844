# How the project's own code is compiled. Nothing here reaches a consumer.

option(PADLESS_CHECKS "Test the library's inner contracts, and abort if one is broken" OFF)

function(padless_configure_target target)
  set_target_properties(${target} PROPERTIES
    CXX_STANDARD 20 CXX_STANDARD_REQUIRED ON CXX_EXTENSIONS OFF)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  if(PADLESS_CHECKS)
    # The second bounds every std::span, the arrays of scratch among them.
    target_compile_definitions(${target} PRIVATE PADLESS_CHECKS _GLIBCXX_ASSERTIONS)
  endif()
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion $<$<BOOL:${PADLESS_WERROR}>:-Werror>)
endfunction()

# For code that ends up in a library. The flags come after a parent project's, and so override
# them: results must not depend on which multiplies the compiler chooses to fuse or reorder.
function(padless_configure_library_target target)
  padless_configure_target(${target})
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_compile_options(${target} PRIVATE -fno-fast-math -ffp-contract=off -fexceptions)
endfunction()
