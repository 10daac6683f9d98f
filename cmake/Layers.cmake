# sl_layer(NAME [EXCEPT file...] [USES target...]) makes the sources under the current folder the
# library sl_NAME.
#
# The source root is on no include path. Each layer is reached through a folder that holds only a
# link to it, so "sweep/job.h" is found only by targets that use sl_sweep, and CMake refuses to let
# an earlier layer do that.
function(sl_layer name)
    cmake_parse_arguments(layer "" "" "EXCEPT;USES" ${ARGN})
    foreach(used IN LISTS layer_USES)
        if(used MATCHES "^sl_" AND NOT TARGET ${used})
            message(FATAL_ERROR "${name} may not use ${used}, which comes after it")
        endif()
    endforeach()

    set(view ${PROJECT_BINARY_DIR}/layers/${name})
    file(MAKE_DIRECTORY ${view})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${view}/${name} SYMBOLIC)

    file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c *.S)
    list(REMOVE_ITEM sources ${layer_EXCEPT})
    add_library(sl_${name} STATIC ${sources})
    target_include_directories(sl_${name} PUBLIC ${view} ${PROJECT_SOURCE_DIR}/include)
    target_link_libraries(sl_${name} PUBLIC ${layer_USES})
    set_property(GLOBAL APPEND PROPERTY SL_LAYERS sl_${name})
endfunction()
