# shellcheck shell=sh
# What the scripts share. They source it from the root of the checkout.

venv=$PWD/build/venv

step() {
    printf '== %s\n' "$*" >&2
}

as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

packages_for() {
    for purpose; do sed -n "s/^$purpose //p" scripts/packages.txt; done
}

# install_packages PURPOSE...: install what packages.txt lists for them, if it is missing.
# It asks dpkg and not the PATH, since a sandbox sees /usr/bin/python3 and never a user's own.
install_packages() {
    if ! command -v dpkg-query >/dev/null; then
        step "This is not Debian: install the equivalents of scripts/packages.txt yourself"
        return
    fi
    missing=$(packages_for "$@" |
        while read -r package; do
            dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
                printf '%s ' "$package"
        done)
    [ -n "$missing" ] || return 0

    step "Installing $missing"
    as_root apt-get update -qq >&2
    # shellcheck disable=SC2086 # one word a package
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
        -o DPkg::Lock::Timeout=300 $missing >&2
}

# lock NAME: hold it until this subshell ends. The lanes of scripts/test install side by side.
lock() {
    mkdir -p build
    exec 9>"build/$1.lock"
    flock 9
}

# unpack_packages NAME [ARCHITECTURE]: put the files of what packages.txt lists for NAME in
# build/NAME. It has package lists of its own, so it changes nothing of the machine's.
unpack_packages() (
    lock "$1"
    folder=$PWD/build/$1
    missing=$(packages_for "$1" | while read -r package; do
        [ -e "$folder/usr/share/doc/$package" ] || printf '%s ' "$package"
    done)
    [ -n "$missing" ] && command -v apt-get >/dev/null || return 0

    step "Unpacking ${missing}in build/$1"
    architecture=${2:-$(dpkg --print-architecture)}
    rm -rf "$folder/apt"
    mkdir -p "$folder/apt/lists/partial"
    cd "$folder/apt" || return
    cat >config <<END
#clear APT::Architectures;
#clear APT::Update;
APT { Architecture "$architecture"; Architectures "$architecture"; Sandbox::User "$(id -un)"; };
Dir { State::Lists "$PWD/lists"; State::status "/dev/null"; Cache "$PWD"; };
END
    apt-get -qq -c config update
    # shellcheck disable=SC2086 # one word a package
    apt-get -qq -c config download $missing
    for package in *.deb; do dpkg-deb -x "$package" "$folder"; done
    rm -r "$folder/apt"
)

# install_from_conda NAME PACKAGE...: put what Debian 12 lacks in build/NAME.
install_from_conda() (
    name=$1
    shift
    lock "$name"
    [ ! -e "build/$name/lib" ] || return 0
    if ! command -v micromamba >/dev/null; then
        step "Not tested: $*, since there is no micromamba to install with"
        [ "${CI:-}" != true ]
        return
    fi
    step "Installing $* in build/$name"
    micromamba create --quiet --yes --prefix "$PWD/build/$name" --override-channels \
        --channel conda-forge "$@" >&2
)

# Put the pinned Python tools in $venv, unless they are there. pip is several times slower.
install_python_tools() (
    lock venv
    cmp -s scripts/requirements.txt "$venv/requirements.txt" && return
    step "Installing the Python tools and peers in build/venv"
    /usr/bin/python3 -m venv --clear "$venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check "$(grep ^uv= scripts/requirements.txt)"
    "$venv/bin/uv" pip install --quiet --no-cache --python "$venv" \
        -r scripts/requirements.txt
    cp scripts/requirements.txt "$venv/"
)

# configure FOLDER OPTION...
configure() {
    cmake -S . -G Ninja --log-level=WARNING -B "$@" >/dev/null
}

# configure_tests FOLDER OPTION...: a strict build with the tests in it.
configure_tests() {
    configure "$@" -DSL_TESTS=ON -DSL_WERROR=ON -DSL_PYTEST="$venv/bin/pytest" \
        --no-warn-unused-cli -DPython_EXECUTABLE=/usr/bin/python3 \
        -DSL_FAIL_SKIPS="$([ "${CI:-}" = true ] && echo ON || echo OFF)"
}
