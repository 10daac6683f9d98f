# The man page and the completions, which a program writes from the command's own tables.
if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
    message(STATUS "No man page or completions: set CMAKE_CROSSCOMPILING_EMULATOR to have them")
    return()
endif()

add_executable(write_manual main.c man_page.c completion.c bash.c zsh.c fish.c)
target_link_libraries(write_manual PRIVATE sl_cli)

function(sl_manual format name destination)
    set(file ${CMAKE_CURRENT_BINARY_DIR}/${name})
    add_custom_command(OUTPUT ${file} COMMAND write_manual ${format} ${file} DEPENDS write_manual VERBATIM)
    target_sources(sandloop_manual PRIVATE ${file})
    install(FILES ${file} DESTINATION ${destination} COMPONENT command)
endfunction()

add_custom_target(sandloop_manual ALL)
sl_manual(man sandloop.1 ${CMAKE_INSTALL_MANDIR}/man1)
sl_manual(bash sandloop ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
sl_manual(zsh _sandloop ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
sl_manual(fish sandloop.fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
