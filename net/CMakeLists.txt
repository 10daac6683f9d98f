# mbedTLS 2.28 has no pkg-config file.
find_path(MBEDTLS_INCLUDE_DIR mbedtls/ssl.h REQUIRED)
find_library(MBEDTLS_LIBRARY mbedtls REQUIRED)
find_library(MBEDX509_LIBRARY mbedx509 REQUIRED)
find_library(MBEDCRYPTO_LIBRARY mbedcrypto REQUIRED)

sl_layer(net
    SOURCES conn.c dial.c dns.c http.c http_request.c http_response.c http_stream.c lines.c pool.c
            proxy.c reply.c route.c tls.c tls_buffers.c tls_link.c url.c
    USES sl_runtime ${MBEDTLS_LIBRARY} ${MBEDX509_LIBRARY} ${MBEDCRYPTO_LIBRARY})
target_include_directories(sl_net SYSTEM PRIVATE ${MBEDTLS_INCLUDE_DIR})

pkg_check_modules(llhttp QUIET IMPORTED_TARGET GLOBAL libllhttp>=8.1)
if(llhttp_FOUND)
    target_link_libraries(sl_net PUBLIC PkgConfig::llhttp)
else()
    # Debian 12 has no libllhttp, but its node-llhttp package has the C sources.
    find_path(LLHTTP_SOURCE_DIR llhttp.c PATH_SUFFIXES share/llhttp)
    find_path(LLHTTP_INCLUDE_DIR llhttp.h PATH_SUFFIXES share/include/llhttp)
    if(NOT LLHTTP_SOURCE_DIR OR NOT LLHTTP_INCLUDE_DIR)
        message(FATAL_ERROR "llhttp was not found: install libllhttp-dev, or else node-llhttp")
    endif()
    set(llhttp_sources api.c http.c llhttp.c)
    list(TRANSFORM llhttp_sources PREPEND ${LLHTTP_SOURCE_DIR}/)
    set_source_files_properties(${llhttp_sources} PROPERTIES COMPILE_OPTIONS -w)
    target_sources(sl_net PRIVATE ${llhttp_sources})
    target_include_directories(sl_net SYSTEM PUBLIC ${LLHTTP_INCLUDE_DIR})
endif()
