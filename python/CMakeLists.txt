# The wheel's compiled parts: the extension, with the library in it, and the command.
find_package(Python 3.10 COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
    message(FATAL_ERROR "The headers of Python 3.10 or later were not found: install python3-dev")
endif()

file(GLOB sources CONFIGURE_DEPENDS native/*.c)
Python_add_library(python_extension MODULE ${sources})
# The stable ABI, so that one wheel serves every Python. Use no "#" format and no Py_RETURN_NONE:
# what newer headers make of those is wrong in older Pythons.
target_compile_definitions(python_extension PRIVATE Py_LIMITED_API=0x030A0000)
target_link_libraries(python_extension PRIVATE sl_sweep)
# It exports nothing of the library, which the process may have another copy of.
target_link_options(python_extension PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(python_extension PROPERTIES OUTPUT_NAME _native SUFFIX .abi3.so)

if(SKBUILD)
    install(TARGETS python_extension DESTINATION sandloop COMPONENT python)
    install(TARGETS sandloop DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
    install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION sandloop COMPONENT python)
else()
    # With this build's python/ on PYTHONPATH, the package can be imported without a wheel.
    set(package ${CMAKE_CURRENT_BINARY_DIR}/sandloop)
    file(MAKE_DIRECTORY ${package})
    file(GLOB parts CONFIGURE_DEPENDS sandloop/*.py)
    foreach(part IN LISTS parts ITEMS ${CMAKE_CURRENT_SOURCE_DIR}/sandloop/inspect_ai
            ${PROJECT_SOURCE_DIR}/docs)
        cmake_path(GET part FILENAME name)
        file(CREATE_LINK ${part} ${package}/${name} SYMBOLIC)
    endforeach()
    set_target_properties(python_extension PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
endif()
