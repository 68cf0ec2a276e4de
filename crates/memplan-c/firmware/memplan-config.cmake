# Defines the target memplan::static, for a firmware.

if(TARGET memplan::static)
  return()
endif()

get_filename_component(_memplan_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

add_library(memplan::static STATIC IMPORTED)
set_target_properties(memplan::static PROPERTIES
  IMPORTED_LOCATION "${_memplan_prefix}/lib/libmemplan_c.a"
  INTERFACE_INCLUDE_DIRECTORIES "${_memplan_prefix}/include"
  INTERFACE_LINK_OPTIONS "LINKER:--gc-sections,-z,noexecstack")

unset(_memplan_prefix)
