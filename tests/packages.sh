# shellcheck shell=bash
# Installs missing Debian packages, and others from conda-forge. Sourced by the scripts in tests, and samples/demo.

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

# install_from_forge NAME PROGRAM PACKAGE...: installs the packages in a folder of this name, unless it has the program
# already, and prints that folder.
install_from_forge() {
    local folder=${XDG_CACHE_HOME:-$HOME/.cache}/erltrace/$1
    if [ ! -x "$folder/bin/$2" ]; then
        command -v micromamba >/dev/null || { echo "$1 is installed with micromamba, which is missing" >&2 && return 1; }
        micromamba create -y -q -p "$folder" --override-channels -c conda-forge "${@:3}" >&2 || return
    fi
    echo "$folder"
}

# install_otp RELEASE [PACKAGE]: prints the folder of that OTP.
install_otp() {
    install_from_forge "otp-$1" "${2:-erl}" "erlang=$1" "${@:2}"
}

# Prints the folder of a Python that has OpenTelemetry's own schema.
install_otlp_schema() {
    install_from_forge opentelemetry-proto python opentelemetry-proto
}

# Prints the path of Wireshark's checkAPIs.pl, which only the source package has. That is fetched once, from where
# Wireshark itself comes, and with lists of its own so that apt's settings stay as they are.
install_api_checker() (
    folder=${XDG_CACHE_HOME:-$HOME/.cache}/erltrace/wireshark-tools
    if [ ! -f "$folder/checkAPIs.pl" ]; then
        work=$(mktemp -d) && trap 'rm -r "$work"' EXIT && cd "$work" && mkdir -p lists/partial "$folder" || exit
        apt-cache madison libwireshark-dev | awk 'NR == 1 { sub("/", " ", $6); print "deb-src", $5, $6 }' >source.list
        apt=(apt-get -qq -o Dir::Etc::SourceList="$work/source.list" -o Dir::Etc::SourceParts=-
            -o Dir::State::Lists="$work/lists" -o Dir::Cache="$work")
        { "${apt[@]}" update && "${apt[@]}" source --download-only wireshark &&
            tar -xf wireshark_*.orig.tar.* --wildcards --strip-components=2 '*/tools/checkAPIs.pl' &&
            mv checkAPIs.pl "$folder"; } >&2 || exit
    fi
    echo "$folder/checkAPIs.pl"
)
