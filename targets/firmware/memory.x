/* The MPS2 board with the AN386 image has 4 MiB or more of each. This is a small chip's share. */
MEMORY
{
    FLASH : ORIGIN = 0x00000000, LENGTH = 512K
    RAM : ORIGIN = 0x20000000, LENGTH = 256K
    PSRAM : ORIGIN = 0x21000000, LENGTH = 256K
}

SECTIONS
{
    .psram (NOLOAD) : { *(.psram) } > PSRAM
}
