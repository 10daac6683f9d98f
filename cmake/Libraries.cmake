# libsandloop.a and libsandloop.so, made of the layers' objects. Both show only the public functions.
get_property(layers GLOBAL PROPERTY SL_LAYERS)
list(REMOVE_ITEM layers sl_cli)
list(TRANSFORM layers REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
list(TRANSFORM layers REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE archives)

# In an archive of many objects, what they share is global, and would clash with a host's own llhttp.
# Joined into one, they need share nothing.
set(sealed ${PROJECT_BINARY_DIR}/sandloop.o)
add_custom_command(OUTPUT ${sealed}
    COMMAND ${CMAKE_LINKER} -r --force-group-allocation --whole-archive ${archives} -o ${sealed}
    COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=sl_[!_]* ${sealed}
    DEPENDS ${layers}
    COMMENT "Joining the layers into one object"
    VERBATIM)
add_library(sandloop_static STATIC ${sealed})
foreach(library PkgConfig::libarchive PkgConfig::libyaml PkgConfig::yajl PkgConfig::libseccomp
        $<TARGET_NAME_IF_EXISTS:PkgConfig::llhttp> mbed::tls m Threads::Threads)
    target_link_libraries(sandloop_static PRIVATE $<BUILD_INTERFACE:${library}>)
endforeach()

add_library(sandloop_shared SHARED EXCLUDE_FROM_ALL ${objects})
target_link_libraries(sandloop_shared PRIVATE sl_sweep) # for the libraries that the layers use
set(version_script ${CMAKE_CURRENT_LIST_DIR}/libsandloop.map)
target_link_options(sandloop_shared PRIVATE LINKER:--version-script=${version_script})
set_target_properties(sandloop_shared PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION 0 LINK_DEPENDS ${version_script})

foreach(library sandloop_static sandloop_shared)
    set_target_properties(${library} PROPERTIES OUTPUT_NAME sandloop LINKER_LANGUAGE C)
    target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
    target_link_libraries(${library} INTERFACE $<BUILD_INTERFACE:PkgConfig::libuv>)
endforeach()

# A project that has these sources inside it has no libsandloop.so to ship.
add_library(sandloop::sandloop ALIAS sandloop_static)
add_library(sandloop::static ALIAS sandloop_static)
