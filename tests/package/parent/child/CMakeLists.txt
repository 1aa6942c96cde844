# Stands for padless: it asks for the dependencies, but needs no compiler.
include(${PADLESS_ROOT}/cmake/Dependencies.cmake)
padless_require_xsimd()
file(GENERATE OUTPUT xsimd.txt CONTENT "${PADLESS_XSIMD_INCLUDE_DIRS}")
if(ORDER)
  foreach(package Eigen3 nlohmann_json CLI11)
    padless_require(${package})
  endforeach()
  file(GENERATE OUTPUT eigen.txt
       CONTENT "$<TARGET_PROPERTY:Eigen3::Eigen,INTERFACE_INCLUDE_DIRECTORIES>")
endif()
