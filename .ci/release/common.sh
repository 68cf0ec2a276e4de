# Sourced by .ci/releases and by its checks, each of which is given the folder of a release's sources.

source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"
source .ci/toolchains.sh

BUILT=$PWD/target/releases

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Rustdoc's JSON changes from one Rust to the next, so the checks use one that is pinned.
use_pinned_rust() {
    use_cross_rust
    export CARGO_TARGET_DIR=$BUILT
}

# none_lost WHAT LINES
none_lost() {
    [[ -z $2 ]] || fail "these $1 of the release are gone or changed:"$'\n'"$2"
}

# only_grew WHAT LISTER RELEASE: every line of `LISTER RELEASE` is among those of `LISTER CHECKOUT`.
only_grew() {
    "$2" "$3" | sort -u >"$work/then"
    "$2" "$PWD" | sort -u >"$work/now"
    [[ -s $work/then ]] || fail "no $1 were found in the release"
    none_lost "$1" "$(comm -23 "$work/then" "$work/now")"
    echo "  $(wc -l <"$work/then") $1 are kept"
}

# libraries TREE: prints the names of the library crates that carry a promise.
libraries() {
    local file
    for file in "$1"/crates/*/src/lib.rs; do basename "${file%/src/lib.rs}"; done | grep -vx -e memplan-engine -e memplan-symbols -e memplan-bevy
}

# Cargo gives memplan-c's libraries the same names in every tree, and would take another's as fresh.
forget_c_libraries() { rm -f "$BUILT"/debug/deps/libmemplan_c.*; }

# build_products TREE: leaves its command, its C libraries and its dungeon in $BUILT/debug.
build_products() {
    forget_c_libraries
    cargo build -q --manifest-path "$1/Cargo.toml" -p memplan-cli -p memplan-c -p dungeon
}

# document TREE FOLDER none|default|all: writes rustdoc's JSON of each library, with those features.
document() {
    local files flags=() file
    # The Bevy plugin is in a workspace of its own.
    mapfile -t files < <(printf '%s\n' "$1"/crates/*/src/lib.rs | grep -v /memplan-bevy/src/lib.rs$)
    case $3 in
    none)
        # A crate that needs std would turn it on for the others.
        mapfile -t files < <(grep -lE '^#!\[.*no_std' "${files[@]}")
        flags=(--no-default-features)
        ;;
    all) flags=(--all-features) ;;
    esac
    for file in "${files[@]}"; do flags+=(-p "$(basename "${file%/src/lib.rs}")"); done
    rm -rf "$BUILT/doc"
    RUSTDOCFLAGS='-Zunstable-options --output-format=json --cap-lints=allow' \
        cargo doc -q --manifest-path "$1/Cargo.toml" --lib --no-deps "${flags[@]}"
    mkdir -p "$2"
    mv "$BUILT"/doc/*.json "$2"
}
