# shellcheck shell=bash
# Debian's Erlang for arm64, under qemu, as a node for the recorder's tests. Sourced by tests/platforms/run.
# shellcheck disable=SC2154  # .ci/static.sh sets `cross`

ARM_NODE_PACKAGES=(erlang-base libc6 libstdc++6 libgcc-s1 libatomic1 libsctp1 libtinfo6 zlib1g)

# install_arm_node SUITE: prints the folder that has its escript.
install_arm_node() {
    local root=$cross/arm-node-$1 program
    if [ ! -x "$root/node/escript" ]; then
        mkdir -p "$root/apt/sources" "$root/node"
        sed "s/^Suites:.*/Suites: $1/; /^$/q" /etc/apt/sources.list.d/debian.sources >"$root/apt/sources/own.sources"
        unpack_packages arm64 "$root" -o Dir::Etc::SourceList=/dev/null -o "Dir::Etc::SourceParts=$root/apt/sources" \
            -- "${ARM_NODE_PACKAGES[@]}" >&2
        [ -e "$root/lib" ] || ln -s usr/lib "$root/lib"
        # The kernel cannot run these by itself, and they start one another.
        for program in "$root"/usr/lib/erlang/erts-*/bin/{beam.smp,erlexec,erl_child_setup,escript,inet_gethost}; do
            mv "$program" "$program.arm64"
            printf '#!/bin/sh\nexec qemu-aarch64 -L %q -0 %q %q "$@"\n' "$root" "$program" "$program.arm64" >"$program"
            chmod +x "$program"
        done
        # qemu does not see code that is written through a second mapping, which +JPperf keeps the VM from using.
        printf '#!/bin/sh\nexport ROOTDIR=%q BINDIR=%q EMU=beam PROGNAME=erl ERL_AFLAGS="+JPperf map"\n%s\n' \
            "$root/usr/lib/erlang" "${program%/*}" \
            "ESCRIPT_EMULATOR=\$BINDIR/erlexec exec \$BINDIR/escript \"\$@\"" >"$root/node/escript"
        chmod +x "$root/node/escript"
    fi
    echo "$root/node"
}
