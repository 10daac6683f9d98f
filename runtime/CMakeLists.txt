sl_layer(runtime USES PkgConfig::libuv Threads::Threads)

if(SL_UCONTEXT)
    target_compile_definitions(sl_runtime PRIVATE SL_UCONTEXT)
endif()
