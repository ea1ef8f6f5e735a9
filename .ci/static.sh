# shellcheck shell=bash
# Builds the command as one static file for Linux. Sourced from the top folder, after tests/packages.sh.

cross=$PWD/build-cross
declare -A triples=([amd64]=x86_64-linux-gnu [arm64]=aarch64-linux-gnu [armhf]=arm-linux-gnueabihf
    [s390x]=s390x-linux-gnu)

# Our libraries, and those that they name for a static link.
STATIC_LIBRARIES=(libglib2.0-dev libpcre2-dev zlib1g-dev libarchive-dev liblzma-dev libzstd-dev liblz4-dev
    libbz2-dev libacl1-dev nettle-dev libxml2-dev)

# private_apt FOLDER ARGUMENT...: apt-get with lists of its own, which leaves the machine's as they are.
private_apt() {
    mkdir -p "$1/lists/partial" "$1/cache"
    (cd "$1" && apt-get -qq -o Dir::State::Lists="$1/lists" -o Dir::State::status=/dev/null \
        -o Dir::Cache="$1/cache" -o APT::Sandbox::User="$(id -un)" "${@:2}")
}

# install_compiler ARCHITECTURE
install_compiler() {
    [ "$1" = "$(dpkg --print-architecture)" ] || install_packages "gcc-${triples[$1]//_/-}" "libc6-dev-$1-cross"
}

# unpack_packages ARCHITECTURE FOLDER [APT_OPTION...] -- PACKAGE...
unpack_packages() {
    local root=$2 options=(-o "APT::Architecture=$1" -o "APT::Architectures=$1") package
    [ ! -e "$root/.unpacked" ] || return 0
    shift 2
    while [ "$1" != -- ]; do options+=("$1") && shift; done
    # An unrelated repository may be out of reach. If ours is, the next command says so.
    private_apt "$root/apt" "${options[@]}" update || true
    private_apt "$root/apt" "${options[@]}" download "$@"
    for package in "$root"/apt/*.deb; do
        dpkg-deb -x "$package" "$root"
    done
    touch "$root/.unpacked"
}

# build_static ARCHITECTURE: leaves build-cross/ARCHITECTURE/bin/erltrace.
build_static() {
    local triple=${triples[$1]} root=$cross/root-$1 settings=() options=()
    install_packages gcc libc6-dev make cmake pkg-config erlang-dev
    # The node need not be of the command's kind, so each command has the native tracer for both of these.
    install_compiler amd64
    install_compiler arm64
    if [ "$1" = "$(dpkg --print-architecture)" ]; then
        install_packages "${STATIC_LIBRARIES[@]}"
    else
        install_compiler "$1"
        unpack_packages "$1" "$root" -- "${STATIC_LIBRARIES[@]}"
        settings=("PKG_CONFIG_SYSROOT_DIR=$root" "PKG_CONFIG_LIBDIR=$root/usr/lib/$triple/pkgconfig")
        options=(-DCMAKE_SYSTEM_NAME=Linux "-DCMAKE_C_COMPILER=$triple-gcc" "-DCMAKE_FIND_ROOT_PATH=$root")
    fi
    env "${settings[@]}" cmake -S . -B "$cross/$1" -DERLTRACE_PLUGINS=OFF -DERLTRACE_STATIC=ON \
        -DERLTRACE_WERROR=ON -DCMAKE_BUILD_TYPE=Release -DCMAKE_EXE_LINKER_FLAGS=-s "${options[@]}" >/dev/null
    # glibc warns that GLib could look up a user's home, which it does only if HOME is not set.
    cmake --build "$cross/$1" --parallel "$(nproc)" >/dev/null \
        2> >(grep -vE "in function .g_get_user_database_entry|getpw[a-z_]*' in statically" >&2)
}
