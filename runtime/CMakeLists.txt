pkg_check_modules(libuv REQUIRED IMPORTED_TARGET GLOBAL libuv>=1.40)

sl_layer(runtime
    SOURCES arena.c buffer.c child_linux.c error.c fiber.c map.c offload.c pairs.c random.c
            runtime.c scope.c semaphore.c socket.c stdio_port.c stream.c switch.S task.c
    USES PkgConfig::libuv Threads::Threads)

if(SL_UCONTEXT)
    target_compile_definitions(sl_runtime PRIVATE SL_UCONTEXT)
endif()
