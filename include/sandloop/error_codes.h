/* The one table of error codes. A code keeps its number and its meaning for good.
 * X(name, number, the command's exit status, meaning, suggestion) */
#ifndef SANDLOOP_ERROR_CODES_H
#define SANDLOOP_ERROR_CODES_H

/* clang-format off */
#define SL_ERROR_CODES(X) \
    X(SL_EGENERAL, 0, 1, "something went wrong", \
      "The message has the cause.") \
    X(SL_EINVAL, 1, 2, "invalid argument", \
      "Compare the call or the command line with its documentation.") \
    X(SL_ENOMEM, 2, 1, "sandloop ran out of memory", \
      "Run fewer attempts at once.") \
    X(SL_ECANCELED, 3, 130, "cancelled", \
      "Start the work again if it is still wanted.") \
    X(SL_ETIMEDOUT, 4, 5, "the deadline passed", \
      "Check that the provider is responsive, or allow more time.") \
    X(SL_EJOB, 5, 2, "bad job file", \
      "Correct the key that the message names; docs/jobs.md lists them all.") \
    X(SL_EDATA, 6, 2, "bad task or sample data", \
      "Correct the line that the message names.") \
    X(SL_ELIMIT, 7, 2, "input is past a stated limit", \
      "Split the input or make it smaller.") \
    X(SL_ERUN_FOLDER, 8, 2, "the run folder cannot be used", \
      "Name another folder with --out.") \
    X(SL_ECLOSED, 9, 1, "the other end has closed", \
      "Stop writing once the reader has gone.") \
    X(SL_ESYSTEM, 10, 1, "a system call failed on the host", \
      "Check the host's free space, permissions and limits (ulimit -a).") \
    X(SL_ESCORE, 11, 7, "the score is too low", \
      "sandloop report shows which attempts failed, and why.") \
    X(SL_EAUTH, 1000, 3, "authentication failed", \
      "Check the provider's credentials.") \
    X(SL_EAUTH_KEY, 1001, 3, "invalid API key", \
      "Check that the key is complete and has not been revoked.") \
    X(SL_EAUTH_EXPIRED, 1002, 3, "token expired", \
      "Get a new token, and check this machine's clock.") \
    X(SL_EAUTH_MISSING, 1003, 3, "missing or invalid credentials", \
      "Set one of the variables that the message names.") \
    X(SL_ECREATE, 2000, 1, "the sandbox could not be created", \
      "Run `sandloop provider doctor`.") \
    X(SL_EIMAGE_NOT_FOUND, 2001, 4, "template or image not found", \
      "Check its name, and that this account can see it.") \
    X(SL_EQUOTA, 2002, 6, "quota exceeded", \
      "Run `sandloop gc` to remove abandoned sandboxes, or lower --jobs.") \
    X(SL_EREGION, 2003, 1, "region unavailable", \
      "Choose another region.") \
    X(SL_ETEMPLATE, 2004, 2, "the template does not parse", \
      "Correct the line that the message names.") \
    X(SL_ERATE_LIMIT, 2005, 6, "rate limit reached", \
      "Lower --jobs, or try again later.") \
    X(SL_ENO_NAMESPACES, 2006, 1, "this system forbids user namespaces", \
      "Run `sandloop provider doctor local` for the fix.") \
    X(SL_ESANDBOX_NOT_FOUND, 2009, 4, "sandbox not found", \
      "Check its id; its time to live may have ended.") \
    X(SL_EEXEC, 3000, 1, "the command could not be run", \
      "Run `sandloop provider doctor`.") \
    X(SL_ECOMMAND_TIMEOUT, 3001, 5, "the command timed out", \
      "Raise its timeout, or find out what it waits for.") \
    X(SL_ECOMMAND_FAILED, 3002, 1, "the command failed", \
      "Read its stderr.") \
    X(SL_ECODE_FAILED, 3003, 1, "the code failed", \
      "Read its stderr.") \
    X(SL_EUNSUPPORTED, 3004, 2, "capability not supported", \
      "Drop the option, or choose a provider that has it: `sandloop provider list`.") \
    X(SL_ELOST, 3005, 1, "the sandbox was lost", \
      "Try again in a fresh sandbox.") \
    X(SL_ECRASHED, 3006, 1, "the sandbox was brought down from inside", \
      "Look at what its commands did; the provider itself is healthy.") \
    X(SL_EFILE, 4000, 1, "a file operation failed", \
      "The message has the path and the cause.") \
    X(SL_EFILE_NOT_FOUND, 4001, 4, "file not found", \
      "Check the path. In a sandbox, a relative one starts at the workdir.") \
    X(SL_EFILE_DENIED, 4002, 1, "permission denied", \
      "Check the file's mode and owner, and that its mount is writable.") \
    X(SL_EFILE_IS_FOLDER, 4003, 1, "the path is a folder", \
      "Name a file, or copy the folder.") \
    X(SL_EFILE_NOT_FOLDER, 4004, 1, "the path is not a folder", \
      "Check each part of the path.") \
    X(SL_EFILE_NO_SPACE, 4005, 1, "no space left", \
      "Free some space, or raise the sandbox's disk limit.") \
    X(SL_EFILE_UNSAFE, 4006, 1, "a copied path leads out of its destination", \
      "Remove the link or the entry that the message names.") \
    X(SL_EFILE_TOO_LARGE, 4007, 1, "the file is larger than the limit", \
      "Raise the limit, or copy the file instead of reading it.") \
    X(SL_ENETWORK, 5000, 1, "network failure", \
      "Check the connection to the provider.") \
    X(SL_ECONNECT, 5001, 1, "cannot connect", \
      "Check the address, and that the service is running.") \
    X(SL_ETLS, 5002, 1, "the TLS handshake failed", \
      "Check the host name, the CA file and this machine's clock.") \
    X(SL_EKEPT, 6000, 1, "a kept sandbox could not be used", \
      "The message has the cause.") \
    X(SL_EKEPT_NOT_FOUND, 6001, 4, "kept sandbox not found", \
      "Check its id.") \
    X(SL_EKEPT_EXISTS, 6002, 1, "the kept sandbox already exists", \
      "Stop the existing one first.") \
    X(SL_EREPOSITORY, 7000, 1, "the git repository could not be used", \
      "The message has the cause.") \
    X(SL_EUNMERGED, 7001, 1, "the agent's work was not merged", \
      "Look at the branch that the message names, and merge it yourself.") \
    X(SL_EPROVIDER, 8000, 1, "the provider failed", \
      "Run `sandloop provider doctor`.") \
    X(SL_EPROVIDER_NOT_FOUND, 8001, 4, "provider not found", \
      "`sandloop provider list` shows the names.") \
    X(SL_EPROVIDER_CONFIG, 8002, 2, "bad provider configuration", \
      "Correct the setting that the message names.") \
    X(SL_EPROVIDER_CONFLICT, 8003, 2, "provider name conflict", \
      "Give one of the two another name.") \
    X(SL_EPROVIDER_FEATURE, 8004, 2, "provider feature not supported", \
      "Drop the option, or choose a provider that has it: `sandloop provider list`.") \
    X(SL_EPROVIDER_RESOURCE, 8005, 4, "provider resource not found", \
      "Check the name that the message gives.") \
    X(SL_EPLUGIN_INSTALL, 8010, 1, "plugin install failed", \
      "The message has the cause.") \
    X(SL_EPLUGIN_DIGEST, 8011, 1, "plugin digest does not match", \
      "Find out why the plugin changed before you install it again.") \
    X(SL_EPLUGIN_UNTRUSTED, 8012, 2, "plugin not trusted", \
      "Review the plugin, then confirm it.") \
    X(SL_EPROVIDER_VERSION, 8013, 2, "version not supported", \
      "Upgrade the older side.") \
    X(SL_EPLUGIN_MANIFEST, 8014, 2, "bad plugin manifest", \
      "Correct the field that the message names.") \
    X(SL_EPROTOCOL, 8020, 1, "protocol error", \
      "Check that the address leads to the provider, and that its version is supported.") \
    X(SL_EPLUGIN_DIED, 8021, 1, "the plugin process died", \
      "Read the end of its stderr.") \
    X(SL_EPLUGIN_TIMEOUT, 8022, 5, "the plugin timed out", \
      "Read the end of its stderr.") \
    X(SL_EPROVIDER_MISMATCH, 8030, 2, "the sandbox belongs to another provider", \
      "Name the provider that created it.") \
    X(SL_EGUEST, 9000, 1, "the server inside the sandbox failed", \
      "Try again in a fresh sandbox.") \
    X(SL_EGUEST_AUTH, 9001, 1, "the server inside the sandbox refused the caller", \
      "Check that the sandbox was created with these credentials.")
/* clang-format on */

#endif
