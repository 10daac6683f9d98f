# CPack runs this on the staged files, for what Debian wants and a plain install does not.
set(share ${CPACK_TEMPORARY_DIRECTORY}/usr/share)

# Neither is there in a cross build without an emulator.
if(EXISTS ${share}/man/man1/sandloop.1)
    execute_process(COMMAND gzip -9n ${share}/man/man1/sandloop.1 COMMAND_ERROR_IS_FATAL ANY)
    file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
endif()
