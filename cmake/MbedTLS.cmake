# mbedTLS, as the targets mbed::crypto, mbed::x509 and mbed::tls. 2.28 has no pkg-config file.
#
# Its structs differ between versions, so each library brings its headers with it, and is looked for
# beside them. CMAKE_PREFIX_PATH chooses another mbedTLS than the system's.
find_path(MBEDTLS_INCLUDE_DIR mbedtls/ssl.h)

set(earlier_parts)
foreach(part crypto x509 tls)
    string(TOUPPER MBED${part}_LIBRARY library)
    find_library(${library} mbed${part} HINTS ${MBEDTLS_INCLUDE_DIR}/.. PATH_SUFFIXES lib64 lib)
    if(NOT MBEDTLS_INCLUDE_DIR OR NOT ${library})
        sl_missing(mbedTLS libmbedtls-dev)
    endif()
    add_library(mbed::${part} UNKNOWN IMPORTED GLOBAL)
    set_target_properties(mbed::${part} PROPERTIES IMPORTED_LOCATION ${${library}})
    target_include_directories(mbed::${part} INTERFACE ${MBEDTLS_INCLUDE_DIR})
    target_link_libraries(mbed::${part} INTERFACE ${earlier_parts})
    list(PREPEND earlier_parts mbed::${part})
endforeach()
