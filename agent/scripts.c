#include "agent/scripts.h"

/* A relative folder in PATH would find the agent's own programs. */
#define BEGIN                                                                                      \
    "set -ef\n"                                                                                    \
    "IFS=: absolute=\n"                                                                            \
    "for folder in $PATH; do\n"                                                                    \
    "    case $folder in /*) absolute=${absolute:+$absolute:}$folder ;; esac\n"                    \
    "done\n"                                                                                       \
    "unset IFS\n"                                                                                  \
    "export PATH=\"${absolute:-/usr/bin:/bin}\" GIT_DEFAULT_REF_FORMAT=files LC_ALL=C\n"           \
    "command -v git >/dev/null || { echo 'git is not installed there' >&2; exit 127; }\n"          \
    "cd \"$tree\"\n"

#define MAKE_REPOSITORY                                                                            \
    "git config --global --add safe.directory \"$tree\" 2>/dev/null || :\n"                        \
    "if [ \"$gitdir\" = \"$tree/.git\" ]; then git init -q\n"                                      \
    "else git init -q --separate-git-dir \"$gitdir\"; fi\n"                                        \
    "git config user.name \"$name\"\n"                                                             \
    "git config user.email \"$email\"\n"

/* Two git directories of our own borrow the agent's objects: `view` reads its refs, and `out` takes
 * what we make. The agent may have replaced its git directory, or removed it. */
#define FIND_HEAD                                                                                  \
    "[ -n \"$scratch\" ] || case $HOME/ in\n"                                                      \
    "    \"$tree\"/*|//) scratch=/tmp/.sandloop-save ;;\n"                                         \
    "    *) scratch=$HOME/.sandloop-save ;;\n"                                                     \
    "esac\n"                                                                                       \
    "[ -f \"$gitdir/HEAD\" ] || gitdir=$tree/.git\n"                                               \
    "export HOME=\"$scratch\" XDG_CONFIG_HOME=\"$scratch\" GIT_CONFIG_NOSYSTEM=1 "                 \
    "GIT_NO_REPLACE_OBJECTS=1\n"                                                                   \
    "export GIT_AUTHOR_NAME=\"$name\" GIT_AUTHOR_EMAIL=\"$email\"\n"                               \
    "export GIT_COMMITTER_NAME=\"$name\" GIT_COMMITTER_EMAIL=\"$email\"\n"                         \
    "rm -rf \"$scratch\"\n"                                                                        \
    "for own in \"$scratch/view\" \"$scratch/out\"; do\n"                                          \
    "    git init -q --bare --template= \"$own\"\n"                                                \
    "    [ -z \"$shallow\" ] || printf %s \"$shallow\" >\"$own/shallow\"\n"                        \
    "    for store in \"$objects\" \"$gitdir/objects\"; do\n"                                      \
    "        [ ! -d \"$store\" ] || printf '%s\\n' \"$store\"\n"                                   \
    "    done >\"$own/objects/info/alternates\"\n"                                                 \
    "done\n"                                                                                       \
    "rm -r \"$scratch/view/refs\"\n"                                                               \
    "ln -s \"$gitdir/refs\" \"$scratch/view/refs\"\n"                                              \
    "for file in HEAD packed-refs; do\n"                                                           \
    "    [ ! -f \"$gitdir/$file\" ] || cat \"$gitdir/$file\" >\"$scratch/view/$file\"\n"           \
    "done\n"                                                                                       \
    "view() { git --git-dir=\"$scratch/view\" \"$@\" 2>/dev/null; }\n"                             \
    "head=$(view rev-parse -q --verify 'HEAD^{commit}') || head=$base\n"

/* A failure shows all that git has said, and a success only what it left out. */
#define USE_OUT                                                                                    \
    "export GIT_DIR=\"$scratch/out\" GIT_WORK_TREE=\"$tree\"\n"                                    \
    "exec 3>&2 2>\"$scratch/log\"\n"                                                               \
    "trap 'cat \"$scratch/log\" >&3' EXIT\n"                                                       \
    "git read-tree \"$head\"\n"

#define FINISH                                                                                     \
    "trap - EXIT\n"                                                                                \
    "grep -e '^error: ' -e 'could not open dir' \"$scratch/log\" |\n"                              \
    "    grep -v -e alternate -e normalize >&3 || :\n"                                             \
    "printf %s \"$scratch/made\"\n"

/* Git would run a status inside a submodule, with that one's configuration, and would record any
 * other nested repository without its files. So it is told to skip the first kind, and a passing
 * entry in the index makes it take the second for a plain folder. */
#define ADD_FILES                                                                                  \
    "modules=$(git cat-file blob :.gitmodules 2>/dev/null) || :\n"                                 \
    "git ls-files -s | sed -n 's/^160000 [^\t]*\t//p' | while IFS= read -r path; do\n"             \
    "    how=--force-remove\n"                                                                     \
    "    [ -e \"$path/.git\" ] || how=--assume-unchanged\n"                                        \
    "    case $modules in *\"= $path\"*) how=--assume-unchanged ;; esac\n"                         \
    "    printf '%s\\n' \"$path\" | git update-index $how --stdin\n"                               \
    "done\n"                                                                                       \
    "entry=\"100644 $(git hash-object -w --stdin </dev/null)\"\n"                                  \
    "for depth in 1 2 3 4 5 6 7 8; do\n"                                                           \
    "    nested=$(git ls-files -o --exclude-standard |\n"                                          \
    "        sed -n \"s|^\\(.*\\)/\\(\\\"*\\)\\$|$entry\t\\1/.sandloop-none\\2|p\")\n"             \
    "    [ -n \"$nested\" ] || break\n"                                                            \
    "    printf '%s\\n' \"$nested\" | git update-index --index-info\n"                             \
    "done\n"                                                                                       \
    "git add -A --ignore-errors || [ $? = 1 ]\n"                                                   \
    "files=$(git write-tree)\n"

/* Before the files are added a second time, whatever the agent has locked is opened. */
#define ADD_ALL_FILES                                                                              \
    "add_files() {\n" ADD_FILES "}\n"                                                              \
    "add_files\n"                                                                                  \
    "if grep -q 'Permission denied' \"$scratch/log\"; then\n"                                      \
    "    chmod -R u+rX . 2>/dev/null || :\n"                                                       \
    "    exec 2>\"$scratch/log\"\n"                                                                \
    "    add_files\n"                                                                              \
    "fi\n"

/* The user's uncommitted files must not count as removed because git now ignores them. */
#define TRACK_START                                                                                \
    "git diff-tree -r --diff-filter=d \"$base\" \"$start\" |\n"                                    \
    "    sed 's/^:[^ ]* \\([^ ]*\\) [^ ]* \\([^ ]*\\) ./\\1 \\2/' | git update-index "             \
    "--index-info\n"

#define EXCLUDE                                                                                    \
    "info=$(git rev-parse --git-path info)\n"                                                      \
    "mkdir -p \"$info\"\n"                                                                         \
    "printf '\\n%s\\n' \"$excluded\" >>\"$info/exclude\"\n"

const char sl__script_check_out[] =
    BEGIN "if [ -n \"$alone\" ] && [ -n \"$(ls -A)\" ]; then\n"
          "    echo \"the workdir $tree is not empty\" >&2\n"
          "    exit 1\n"
          "fi\n" MAKE_REPOSITORY EXCLUDE
          "[ -z \"$shallow\" ] || printf %s \"$shallow\" >\"$gitdir/shallow\"\n"
          "if [ -n \"$objects\" ]; then\n"
          "    printf '%s\\n' \"$objects\" >\"$gitdir/objects/info/alternates\"\n"
          "else\n"
          "    git index-pack --stdin >/dev/null\n"
          "fi\n"
          "git symbolic-ref HEAD \"refs/heads/$branch\"\n"
          "git update-ref HEAD \"$base\"\n"
          "git read-tree --reset -u \"$start\"\n"
          "[ \"$start\" = \"$base\" ] || git reset -q\n";

const char sl__script_baseline[] = BEGIN MAKE_REPOSITORY EXCLUDE ADD_FILES
    "[ \"$files\" = \"$(git rev-parse -q --verify 'HEAD^{tree}')\" ] ||\n"
    "    git commit -q --no-verify --allow-empty -m 'Set up the task'\n"
    "git rev-parse HEAD\n";

const char sl__script_bundle[] = BEGIN FIND_HEAD USE_OUT TRACK_START EXCLUDE ADD_ALL_FILES
    "work=$(git commit-tree -p \"$head\" -m 'Save uncommitted work' \"$files\")\n"
    "git update-ref refs/work \"$work\"\n"
    "{\n"
    "    view for-each-ref --format='%(objectname)' --no-merged \"$head\" refs/heads || :\n"
    "    [ ! -f \"$gitdir/logs/refs/stash\" ] || cut -d ' ' -f 2 \"$gitdir/logs/refs/stash\"\n"
    "} | while read -r other; do\n"
    "    own=$(git rev-list -1 --end-of-options \"$other\" \"^$base\" \"^$head\") || :\n"
    "    [ -z \"$own\" ] || git update-ref \"refs/other/$((count += 1))\" \"$other\"\n"
    "done\n"
    "git bundle create -q \"$scratch/made\" --glob='refs/*' \"^$base\"\n" FINISH;

const char sl__script_patch[] = BEGIN FIND_HEAD USE_OUT EXCLUDE ADD_ALL_FILES
    "git diff-tree -p --binary --full-index \"$base\" \"$files\" >\"$scratch/made\"\n" FINISH;

const char sl__script_apply[] = BEGIN "git apply --whitespace=nowarn || exit 1\n";
