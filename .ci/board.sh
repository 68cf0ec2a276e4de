# Sourced after common.sh, by the scripts that run a firmware on an emulated board.

BOARD=(-M mps2-an386)

# Installing the emulator would remove a qemu-utils of another version, so it is only unpacked.
need_emulator() {
    PATH=$PATH:$CACHE/qemu/usr/bin
    qemu-system-arm --version &>/dev/null && return
    local libraries debs
    update_apt
    mapfile -t libraries < <(apt-cache depends qemu-system-arm | awk '$1 == "Depends:" && $2 ~ /^lib/ { print $2 }')
    need_packages "${libraries[@]}"
    debs=$(mktemp -d)
    (cd "$debs" && apt-get -qq -o APT::Sandbox::User=root download qemu-system-{arm,common,data})
    for deb in "$debs"/*.deb; do dpkg -x "$deb" "$CACHE/qemu"; done
    rm -rf "$debs"
}

# emulate ELF: prints what it sends to the serial port or the debugger, and its exit status.
emulate() {
    local status=0
    timeout 60 qemu-system-arm "${BOARD[@]}" -display none -monitor none -serial stdio -nic none \
        -semihosting-config enable=on,target=native -kernel "$1" </dev/null 2>&1 || status=$?
    echo "status $status"
}

# weigh ELF: sets `flash` to its code, constants and first values, and `ram` to its statics.
weigh() {
    read -r flash ram < <(size "$1" | awk 'NR == 2 { print $1 + $2, $2 + $3 }')
}

# expect_small ELF: `flash` and `ram` are within MOST_FLASH and MOST_RAM, and no symbol matches NOT_CALLED.
expect_small() {
    local unused
    ((flash <= MOST_FLASH && ram <= MOST_RAM)) || fail "that is over the limit of $MOST_FLASH B of flash or $MOST_RAM B of RAM"
    if unused=$(nm -C "$1" | grep -E "$NOT_CALLED"); then fail "it links:"$'\n'"$unused"; fi
}
