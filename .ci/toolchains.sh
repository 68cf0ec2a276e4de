# Sourced after common.sh, by the scripts that need a Rust other than the default.

CROSS_VERSION=1.96.0
CROSS_TARGETS=(wasm32-unknown-unknown x86_64-pc-windows-msvc aarch64-apple-darwin)
HOST=x86_64-unknown-linux-gnu

# conda_rust VERSION PACKAGE...: prints the folder of that Rust, which it installs the first time.
conda_rust() {
    local folder=$CACHE/rust-$1 packages=(rust "rust-std-$HOST" "${@:2}")
    if [[ ! -e $folder/complete ]]; then
        command -v micromamba >/dev/null ||
            fail "Rust $1 comes from conda-forge: install micromamba, or see docs/targets.md to use a Rust of your own"
        rm -rf "$folder"
        # Its dependencies are a C toolchain, and the system's will do.
        micromamba create -y -q --no-deps -p "$folder" -c conda-forge "${packages[@]/%/=$1}" >&2
        touch "$folder/complete"
    fi
    echo "$folder"
}

# From here on, `cargo` has the other targets and the standard library's source, and takes -Z flags.
use_cross_rust() {
    local folder
    folder=${MEMPLAN_CROSS_RUST:-$(conda_rust $CROSS_VERSION rust-src "${CROSS_TARGETS[@]/#/rust-std-}")}
    use_rust "$folder" cross
    export RUSTC_BOOTSTRAP=1
}

# The same, and the core's tests leave out what gains nothing from another target.
use_lean_tests() {
    use_cross_rust
    export RUSTFLAGS='--cfg lean_tests'
}

# use_qemu PROCESSOR EMULATOR: after `use_lean_tests`, lets Cargo link and run tests for that processor's Linux.
use_qemu() {
    local system=$1-linux-gnu variables=CARGO_TARGET_${1^^}_UNKNOWN_LINUX_GNU spawn=$CARGO_TARGET_DIR/spawn-$1.o qemu
    qemu=$(command -v "$2")
    mkdir -p "$CARGO_TARGET_DIR"
    "$system-gcc" -c -fPIC -Wall -Wextra -Werror .ci/spawn-with-qemu.c -o "$spawn" \
        -DQEMU="\"$qemu\"" -DLIBRARIES="\"/usr/$system\"" -DTARGET="\"/$1-unknown-linux-gnu/\""
    export "${variables}_LINKER=$system-gcc" "${variables}_RUNNER=$qemu -L /usr/$system"
    RUSTFLAGS+=" -Clink-arg=$spawn -Clink-arg=-Wl,--wrap=execvp,--wrap=posix_spawnp"
}

# use_rust FOLDER NAME: what it builds goes in target/NAME.
use_rust() {
    [[ -x $1/bin/cargo ]] || fail "there is no bin/cargo in '$1'"
    export PATH=$1/bin:$PATH CARGO_TARGET_DIR=$PWD/target/$2
}

# suites_but NAME...: prints Cargo's arguments for the core's tests, less those named and those
# that `--cfg lean_tests` leaves without their dependencies.
suites_but() {
    local file suite left_out=" compile $* "
    echo --lib
    for file in crates/memplan/tests/{*.rs,*/main.rs}; do
        suite=$(basename "${file%/main.rs}" .rs)
        [[ $left_out == *" $suite "* ]] || echo "--test=$suite"
    done
}

# The tests that take longest under an emulator, and that another processor or system would not change.
NOT_EMULATED=(
    a_capture_has_a_timeline_for_each_of_many a_long_run_in_a_small_buffer a_nearly_full_heap_loses_nothing
    agrees_with_the_shadow_map agrees_with_unbounded_arithmetic aligned_requests_among_holes any_text_becomes_printable
    every_buffer_either_records every_short_buffer_at_every_offset no_number_is_too_large_or_too_small
    deep_paths_that_share_their_callers fits_a_comment_however_much hardly_any_random_walk no_extreme_number_causes_a_panic
    short_or_misaligned_buffer survival:: walks_stay_in_bounds_whatever_the_damage
)
