pkg_check_modules(libuv REQUIRED IMPORTED_TARGET GLOBAL libuv>=1.40)

sl_layer(runtime USES PkgConfig::libuv Threads::Threads)

if(SL_UCONTEXT)
    target_compile_definitions(sl_runtime PRIVATE SL_UCONTEXT)
endif()
