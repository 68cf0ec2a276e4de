# Defines the targets memplan::static and memplan::shared.

if(TARGET memplan::static)
  return()
endif()

include(CMakeFindDependencyMacro)
find_dependency(Threads)
get_filename_component(_memplan_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

add_library(memplan::static STATIC IMPORTED)
set_target_properties(memplan::static PROPERTIES
  IMPORTED_LOCATION "${_memplan_prefix}/lib/libmemplan_c.a"
  INTERFACE_INCLUDE_DIRECTORIES "${_memplan_prefix}/include"
  INTERFACE_LINK_LIBRARIES "Threads::Threads;${CMAKE_DL_LIBS};m")

add_library(memplan::shared SHARED IMPORTED)
set_target_properties(memplan::shared PROPERTIES
  IMPORTED_LOCATION "${_memplan_prefix}/lib/libmemplan_c.so"
  IMPORTED_NO_SONAME TRUE
  INTERFACE_INCLUDE_DIRECTORIES "${_memplan_prefix}/include")

unset(_memplan_prefix)
