# shellcheck shell=sh
# What the scripts share. They source it from the root of the checkout.

venv=$PWD/build/venv

step() {
    printf '== %s\n' "$*" >&2
}

as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

# install_packages PURPOSE...: install what packages.txt lists for them, if it is missing.
# It asks dpkg and not the PATH, since a sandbox sees /usr/bin/python3 and never a user's own.
install_packages() {
    if ! command -v dpkg-query >/dev/null; then
        step "This is not Debian: install the equivalents of scripts/packages.txt yourself"
        return
    fi
    missing=$(for purpose; do sed -n "s/^$purpose //p" scripts/packages.txt; done |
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

# unpack_package NAME: put its files under build/unpacked. Installing it would start a service.
unpack_package() {
    [ ! -e "build/unpacked/usr/share/doc/$1" ] && command -v dpkg-deb >/dev/null || return 0
    step "Unpacking $1 in build/unpacked"
    mkdir -p build/unpacked
    as_root apt-get update -qq >&2
    (cd build/unpacked && apt-get download -qq -o APT::Sandbox::User=root "$1" &&
        dpkg-deb -x "$1"_*.deb . && rm "$1"_*.deb)
}

# Put a Kubernetes control plane in build/kubernetes. Debian has none, and conda-forge does.
install_kubernetes() {
    [ ! -x build/kubernetes/bin/kube-apiserver ] || return 0
    if ! command -v micromamba >/dev/null; then
        step "There is no micromamba to install Kubernetes with, so its tests will be skipped"
        return
    fi
    step "Installing Kubernetes and etcd in build/kubernetes"
    micromamba create --quiet --yes --prefix "$PWD/build/kubernetes" --override-channels \
        --channel conda-forge kubernetes-server=1.34 kubernetes-client=1.34 etcd >&2
}

# Put the pinned Python tools in $venv, unless they are there.
install_python_tools() {
    cmp -s scripts/requirements.txt "$venv/requirements.txt" && return
    step "Installing the Python tools and peers in build/venv"
    /usr/bin/python3 -m venv --clear "$venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check -r scripts/requirements.txt
    cp scripts/requirements.txt "$venv/"
}

# configure FOLDER OPTION...
configure() {
    cmake -S . -G Ninja --log-level=WARNING -B "$@" >/dev/null
}

# configure_tests FOLDER OPTION...: a strict build with the tests in it.
configure_tests() {
    configure "$@" -DSL_TESTS=ON -DSL_WERROR=ON -DSL_PYTEST="$venv/bin/pytest" \
        -DSL_FAIL_SKIPS="$([ "${CI:-}" = true ] && echo ON || echo OFF)"
}
