# shellcheck shell=bash
# What the scripts and the examples share: installing missing packages, and building.
# They source it, and run from the root of the project.

missing=()

has_header() {
    printf '#include <%s>\n' stdio.h stdarg.h stdint.h setjmp.h "$1" | "${CC:-cc}" -E -x c - &>/dev/null
}

has_python_module() {
    python3 -c "import $1" &>/dev/null || /usr/bin/python3 -c "import $1" &>/dev/null
}

# want APT_PACKAGE DNF_PACKAGE PACMAN_PACKAGE CHECK...: notes the package unless the check passes.
want() {
    "${@:4}" &>/dev/null && return
    if command -v dnf >/dev/null; then
        missing+=("$2")
    elif command -v pacman >/dev/null; then
        missing+=("$3")
    else
        missing+=("$1")
    fi
}

want_build_tools() {
    want build-essential gcc base-devel has_header stdlib.h
    want make make make command -v make
    want cmake cmake cmake command -v cmake
    want zlib1g-dev zlib-devel zlib has_header zlib.h
    want libjansson-dev jansson-devel jansson has_header jansson.h
    want liblmdb-dev lmdb-devel lmdb has_header lmdb.h
    want libleveldb-dev leveldb-devel leveldb has_header leveldb/c.h
    has_header hdf5/serial/hdf5.h || want libhdf5-dev hdf5-devel hdf5 has_header hdf5.h
    want libjpeg-dev libjpeg-turbo-devel libjpeg-turbo has_header jpeglib.h
    want libpng-dev libpng-devel libpng has_header png.h
}

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

install_missing() {
    [ ${#missing[@]} = 0 ] && return
    echo "Installing missing packages: ${missing[*]}"
    if command -v dnf >/dev/null; then
        as_root dnf install -y "${missing[@]}"
    elif command -v pacman >/dev/null; then
        as_root pacman -S --needed --noconfirm "${missing[@]}"
    elif command -v apt-get >/dev/null; then
        # One stale source must not stop packages from the others.
        as_root apt-get update -qq || true
        as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "${missing[@]}" >/dev/null
    else
        echo "There is no apt, dnf or pacman here. Install their equivalents and run this again." >&2
        exit 1
    fi
    missing=()
}

cores() {
    nproc 2>/dev/null || getconf _NPROCESSORS_ONLN
}

# build [CMAKE_FLAG...]
build() {
    cmake -S . -B build -DCMAKE_RULE_MESSAGES=OFF "$@"
    cmake --build build --parallel "$(cores)"
}

show() {
    printf '\n$ %s\n' "$*"
    "$@"
}
