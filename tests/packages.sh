# shellcheck shell=bash
# Installs missing Debian packages, and other releases of OTP. Sourced by tests/run, tests/fuzz/run and samples/demo.

# shellcheck disable=SC2034  # for those scripts
BUILD_PACKAGES=(gcc libc6-dev make cmake pkg-config libglib2.0-dev zlib1g-dev libarchive-dev
    liblzma-dev libzstd-dev liblz4-dev libbz2-dev libwireshark-dev libwiretap-dev tshark erlang-dev)

as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

install_packages() {
    local package missing=()
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian or Ubuntu. Make sure that you have the likes of: $*" >&2
        return
    fi
    for package in "$@"; do
        dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
            missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    echo "Installing missing packages: ${missing[*]}"
    # An unrelated repository may be out of reach. If ours is, the next command says so.
    as_root apt-get update -qq || true
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# install_otp RELEASE [PACKAGE]: installs that OTP, unless it is there already, and prints its folder.
install_otp() {
    local folder=${XDG_CACHE_HOME:-$HOME/.cache}/erltrace/otp-$1
    if [ ! -x "$folder/bin/${2:-erl}" ]; then
        command -v micromamba >/dev/null || { echo "OTP $1 is installed with micromamba, which is missing" >&2 && return 1; }
        micromamba create -y -q -p "$folder" --override-channels -c conda-forge "erlang=$1" "${@:2}" >&2 || return
    fi
    echo "$folder"
}
