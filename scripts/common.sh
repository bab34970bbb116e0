# shellcheck shell=bash
# Sourced by the other scripts. Moves to the repository's root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

say() {
    printf '\n== %s\n' "$*"
}

# unpack_packages ARCHITECTURE FOLDER PACKAGE...: with all that they need, and installing nothing.
unpack_packages() {
    local root=$2 state=$2.apt archive
    [[ ! -e $root/.complete ]] || return 0
    mkdir -p "$root" "$state"/{lists,archives}/partial
    : >"$state/status"
    local apt=(apt-get -qq -o "APT::Architecture=$1" -o "APT::Architectures=$1" -o Debug::NoLocking=1
        -o "Dir::State::Lists=$state/lists" -o "Dir::State::Status=$state/status" -o "Dir::Cache=$state"
        -o "APT::Sandbox::User=$(id -un)")
    "${apt[@]}" update
    "${apt[@]}" install -y --download-only --no-install-recommends "${@:3}"
    for archive in "$state"/archives/*.deb; do
        dpkg-deb --extract "$archive" "$root"
    done
    find "$root" -type l -lname '/*' -printf '%l\0%p\0' |
        while IFS= read -rd '' target && IFS= read -rd '' link; do ln -sfn "$root$target" "$link"; done
    rm -r "$state"
    touch "$root/.complete"
}

# Installs those of the named Debian packages that are missing.
install_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "This system has no apt. Going on as if it had its own versions of: $*" >&2
        return
    fi
    local package missing=() as_root=()
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) =~ (^|$'\n')installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0
    if ((EUID != 0)); then
        if ! command -v sudo >/dev/null; then
            echo "Run this as root first: apt-get install ${missing[*]}" >&2
            return 1
        fi
        as_root=(sudo)
    fi
    say "Installing ${missing[*]}"
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq -y --no-install-recommends "${missing[@]}"
}

# Makes build/cli/fedcomm.
build_program() {
    scripts/setup
    say "Building"
    cmake -S . -B build --log-level=WARNING
    cmake --build build --parallel "$(nproc)" >/dev/null
}

# Into .venv. With PyTorch, uv takes a fraction of pip's time.
uv_install() {
    .venv/bin/uv pip install --quiet --system-certs --python .venv "$@"
}

install_python_packages() {
    install_packages python3-venv ca-certificates
    [[ -x .venv/bin/pip ]] || /usr/bin/python3 -m venv .venv
    [[ -x .venv/bin/uv ]] || .venv/bin/pip install --quiet --disable-pip-version-check uv
    say "Installing $* in .venv"
    uv_install "$@"
}

# make_wheel BUILD FOLDER [PIP OPTION...]: one that carries its C libraries, and their licences.
make_wheel() {
    local steps=$1/wheels
    install_python_packages --constraint scripts/requirements.txt auditwheel patchelf
    say "Building the wheel"
    rm -rf "$steps"
    CC=${CC:-cc} .venv/bin/pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir "$steps/bare" . \
        --config-settings build-dir="$1" "${@:3}"
    PATH=$PWD/.venv/bin:$PATH auditwheel repair --wheel-dir "$steps" "$steps"/bare/*.whl 2>&1 | tail -n 1
    deploy/wheel/licences.py "$steps"/*.whl "$2"
}
