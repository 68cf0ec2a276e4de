# Sourced by every script here.

set -euo pipefail
shopt -s inherit_errexit
cd -P "$(dirname "${BASH_SOURCE[0]}")/.."

# The scripts run what they build, so they must know where it lands.
export CARGO_TARGET_DIR=$PWD/target
export RUSTC_WORKSPACE_WRAPPER=$PWD/.ci/compile CLIPPY_ARGS=-Dwarnings

fail() {
    printf 'error: %s\n' "$*" >&2
    exit 1
}

# Tools that are not Debian's to install are kept here between runs.
CACHE=${MEMPLAN_CI_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/memplan-ci}
mkdir -p "$CACHE"

# memplan-bevy is published too, but is a workspace of its own, which only .ci/bevy builds.
PUBLISHED=()
for crate in crates/*; do [[ $crate == crates/memplan-bevy ]] || PUBLISHED+=("${crate#crates/}"); done

# apt_get ARGUMENT...: steps run side by side, and apt does not, so this waits its turn.
apt_get() {
    local as_root=()
    ((EUID == 0)) || as_root=(sudo)
    flock "$CACHE/apt.lock" "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq "$@"
}

update_apt() {
    [[ -z $(find "$CACHE" -maxdepth 1 -name apt.updated -mmin -30) ]] || return 0
    apt_get update
    touch "$CACHE/apt.updated"
}

# need_packages PACKAGE...: installs the Debian packages if any is missing.
need_packages() {
    local installed
    installed=$(dpkg-query -Wf '${db:Status-Status} ${Package}\n' "$@" 2>/dev/null | sort -u | grep -c '^installed') || true
    ((installed < $#)) || return 0
    update_apt
    apt_get install -y --no-remove --no-upgrade --no-install-recommends "$@" >/dev/null
}

# need COMMAND PACKAGE: installs the Debian package if the command is missing.
need() {
    command -v "$1" >/dev/null || need_packages "$2"
}

# Leaves target/debug/memplan, with the features that `cargo test --workspace` has already built.
build_command() { cargo test -q --locked --workspace --test command --no-run; }

# has_lines TEXT PATTERN...: the text has a line to match each pattern.
has_lines() {
    local pattern
    for pattern in "${@:2}"; do
        grep -qE "$pattern" <<<"$1" || fail "no line matches '$pattern' in:"$'\n'"$1"
    done
}
