/* The shell scripts that work on an agent's copy of a repository. Values reach them as variables:
 *
 *     tree, gitdir   the agent's files and its git directory
 *     objects        the host's objects, if they are borrowed
 *     base           the commit that the work is measured from
 *     start          a commit of the files that the agent starts with: `base`, or a child of that
 *     excluded       what else to ignore, as in .gitignore
 *     shallow        the contents of git's file of that name
 *     name, email    who commits */
#ifndef SL_AGENT_SCRIPTS_H
#define SL_AGENT_SCRIPTS_H

/* Make the repository, on `branch` at `base` and with the files of `start`. Unless
 * objects are borrowed, stdin is a pack. With `alone`, nothing else may be in the tree. */
extern const char sl__script_check_out[];

/* Commit all that is in the tree, in a new repository if there is none, and print HEAD. */
extern const char sl__script_baseline[];

/* These two take in all of the agent's work without reading its configuration or its hooks, and
 * write only under `scratch`, if that is given. So they are safe on the host too. They print the
 * path of the file that they make, and say on stderr what they had to leave out. */

/* A bundle. refs/work is a commit of the files as they are, whose parent is the agent's HEAD, and
 * refs/other/1, 2, ... are its branches and stashes that HEAD does not have. */
extern const char sl__script_bundle[];

/* A patch from `base` to the files as they are. */
extern const char sl__script_patch[];

/* Apply the patch on stdin. Exits with 1 if it does not fit. */
extern const char sl__script_apply[];

#endif
