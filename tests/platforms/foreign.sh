# shellcheck shell=bash
# Cross-builds for Windows and macOS. Sourced by tests/platforms/run.
# Debian has no libraries or headers for those systems, so some come from conda-forge, by micromamba.
# shellcheck disable=SC2154  # .ci/static.sh sets `cross`

host_glib=/usr/lib/$(gcc -dumpmachine)/glib-2.0/include
wireshark_source=$cross/wireshark/source

# conda_packages FOLDER ARGUMENT...
conda_packages() {
    command -v micromamba >/dev/null || { echo "This check needs micromamba on the PATH." >&2 && exit 2; }
    [ -d "$1" ] || micromamba create -q -y -p "$1" -c conda-forge "${@:2}" >/dev/null
}

# The source of this machine's Wireshark, as Debian has it.
unpack_wireshark() {
    local folder=${wireshark_source%/*}
    [ ! -d "$wireshark_source" ] || return 0
    mkdir -p "$folder/sources"
    cat /etc/apt/sources.list /etc/apt/sources.list.d/*.list 2>/dev/null | sed -n 's/^deb /deb-src /p' \
        >"$folder/sources/own.list" || true
    sed 's/^Types:.*/Types: deb-src/' /etc/apt/sources.list.d/debian.sources >"$folder/sources/own.sources" || true
    local options=(-o Dir::Etc::SourceList=/dev/null -o "Dir::Etc::SourceParts=$folder/sources")
    private_apt "$folder" "${options[@]}" update || true
    private_apt "$folder" "${options[@]}" source --download-only wireshark
    mkdir "$wireshark_source"
    tar -xf "$folder"/wireshark_*.orig.tar.* -C "$wireshark_source" --strip-components=1
}

# describe_library FOLDER NAME VERSION FLAGS LIBRARIES: writes a file for pkg-config.
describe_library() {
    mkdir -p "$1"
    printf 'Name: %s\nDescription: %s\nVersion: %s\nCflags: %s\nLibs: %s\n' "$2" "$2" "$3" "$4" "$5" >"$1/$2.pc"
}

# copy_headers FROM TO: those of the libraries that unpack.
copy_headers() {
    cp -r "$1"/{archive,archive_entry,bzlib,lz4,lz4frame,lzma,zconf,zlib,zstd,zstd_errors}.h "$1/lzma" "$2"
}

# exports_of LIBRARY: the names that this machine's build of it offers, each with its type.
exports_of() {
    nm -D --defined-only "/usr/lib/$(gcc -dumpmachine)/lib$1.so" | awk '{ sub(/@.*/, "", $3); print $3, $2 }'
}

# import_library FOLDER NAME DLL: for linking to a DLL that has the same functions as that library.
import_library() {
    { echo EXPORTS && exports_of "$2" | sed 's/ [TW]$//; s/ .$/ DATA/'; } >"$1/$2.def"
    x86_64-w64-mingw32-dlltool -d "$1/$2.def" -D "$3" -l "$1/lib$2.dll.a"
}

# GLib's headers are the same everywhere but for this one, which says what the system is like.
windows_glib_header() {
    sed -E 's/signed long (gint64|gssize|gintptr|guint64|gsize|guintptr)/signed long long \1/
        s/val##(U?)L\)/val##\1LL)/; s/_(MODIFIER|FORMAT)( +)"l([iu]?)"/_\1\2"ll\3"/
        s/\((glong|gulong)\) \((p|i|u)\)/(gint64) (\2)/; s/SIZEOF_LONG +8/SIZEOF_LONG 4/
        s/(G_M[A-Z]*SIZE\s+G_M[A-Z]*)LONG/\1INT64/; s/G_OS_UNIX/G_OS_WIN32\n#define G_PLATFORM_WIN32/
        s/G_THREADS_IMPL_POSIX/G_THREADS_IMPL_WIN32/
        /GLIB_HAVE_ALLOCA_H|G_HAVE_GNUC_VISIBILITY/d; s/typedef int GPid/typedef void *GPid/
        s|(G_DIR_SEPARATOR) .*|\1 '"'\\\\\\\\'"'|; s|(G_DIR_SEPARATOR_S) .*|\1 "\\\\"|' "$host_glib/glibconfig.h"
}

build_windows() {
    local kit=$cross/windows-kit compiler=x86_64-w64-mingw32-gcc-win32 name
    local conda=$kit/conda/Library
    install_packages gcc-mingw-w64-x86-64-win32 wine wine64
    conda_packages "$kit/conda" --platform win-64 libglib libarchive zlib xz zstd lz4-c bzip2
    unpack_wireshark
    mkdir -p "$kit/include" "$kit/lib"
    copy_headers "$conda/include" "$kit/include"
    windows_glib_header >"$kit/include/glibconfig.h"
    for name in wireshark wiretap wsutil; do
        import_library "$kit/lib" $name lib$name.dll
    done
    describe_library "$kit/lib" glib-2.0 "$(pkg-config --modversion glib-2.0)" \
        "-I/usr/include/glib-2.0 -I$kit/include" "$conda/bin/glib-2.0-0.dll"
    describe_library "$kit/lib" zlib 1.2 "-I$kit/include" "$conda/bin/zlib.dll"
    describe_library "$kit/lib" libarchive 3.6 "-I$kit/include" "$conda/bin/archive.dll"
    describe_library "$kit/lib" liblzma 5.4 "-I$kit/include" "$conda/bin/liblzma.dll"
    describe_library "$kit/lib" libzstd 1.5 "-I$kit/include" "$conda/bin/libzstd.dll"
    describe_library "$kit/lib" liblz4 1.9 "-I$kit/include" "$conda/bin/lz4.dll"
    # Descriptors and streams pass between us and those DLLs, so all must use one C library.
    $compiler -dumpspecs | sed 's/-lmsvcrt/-lucrt/g' >"$kit/ucrt.specs"
    PKG_CONFIG_LIBDIR=$kit/lib cmake -S . -B "$cross/windows" -DCMAKE_SYSTEM_NAME=Windows -DERLTRACE_WERROR=ON \
        -DCMAKE_C_COMPILER=$compiler -DCMAKE_C_FLAGS="-specs=$kit/ucrt.specs -D_UCRT -L$conda/bin" \
        -DCMAKE_INTERPROCEDURAL_OPTIMIZATION=OFF -DWIRESHARK_FROM_SOURCE=ON \
        -DWIRESHARK_SOURCE_DIR="$wireshark_source" -DWIRESHARK_IMPORT_DIR="$kit/lib" >/dev/null
    cmake --build "$cross/windows" --parallel "$(nproc)" >/dev/null
}

# library_stub FOLDER NAME: for linking to a dylib that has the same functions as that library.
library_stub() {
    {
        printf -- '--- !tapi-tbd\ntbd-version: 4\ntargets: [ arm64-macos ]\ninstall-name: lib%s.dylib\n' "$2"
        printf 'exports:\n  - targets: [ arm64-macos ]\n    symbols:\n'
        exports_of "$2" | sed 's/\(.*\) .*/      - _\1/'
        echo ...
    } >"$1/lib$2.tbd"
}

build_macos() {
    local kit=$cross/macos-kit name
    local zig=$kit/conda/lib/zig/libc sdk=$kit/sdk
    install_packages clang lld llvm
    conda_packages "$kit/conda" zig # which has the headers of macOS's C library
    unpack_wireshark
    mkdir -p "$sdk/usr/lib" "$kit/include"
    ln -sfn "$zig/include/any-macos-any" "$sdk/usr/include"
    cp "$zig/darwin/libSystem.tbd" "$sdk/usr/lib"
    copy_headers /usr/include "$kit/include"
    # As int64_t does there, GLib's 64-bit types use long long.
    sed -E 's/signed long (gu?int64)/signed long long \1/; s/val##(U?)L\)/val##\1LL)/
        s/(INT64_(MODIFIER|FORMAT) +)"l/\1"ll/' "$host_glib/glibconfig.h" >"$kit/include/glibconfig.h"
    for name in glib-2.0 z archive lzma zstd lz4 bz2; do
        library_stub "$sdk/usr/lib" $name
    done
    describe_library "$kit/lib" glib-2.0 "$(pkg-config --modversion glib-2.0)" \
        "-I/usr/include/glib-2.0 -I$kit/include" -lglib-2.0
    describe_library "$kit/lib" zlib 1.2 "-I$kit/include" -lz
    for name in archive lzma zstd lz4; do
        describe_library "$kit/lib" lib$name "$(pkg-config --modversion lib$name)" "-I$kit/include" -l$name
    done
    PATH=$(llvm-config --bindir):$PATH PKG_CONFIG_LIBDIR=$kit/lib cmake -S . -B "$cross/macos" \
        -DCMAKE_SYSTEM_NAME=Darwin -DCMAKE_SYSTEM_VERSION=20 -DCMAKE_OSX_SYSROOT="$sdk" -DERLTRACE_WERROR=ON \
        -DCMAKE_C_COMPILER=clang -DCMAKE_C_COMPILER_TARGET=arm64-apple-macos11 \
        -DCMAKE_{EXE,MODULE}_LINKER_FLAGS=-fuse-ld=lld -DCMAKE_INTERPROCEDURAL_OPTIMIZATION=OFF \
        -DWIRESHARK_FROM_SOURCE=ON -DWIRESHARK_SOURCE_DIR="$wireshark_source" >/dev/null
    cmake --build "$cross/macos" --parallel "$(nproc)" >/dev/null
}
