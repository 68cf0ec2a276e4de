/* A small chip's share of the MPS2 board with the AN386 image. */
MEMORY
{
    FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 512K
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = 256K
}

ENTRY(start)

SECTIONS
{
    .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > FLASH
    .ARM.exidx : { *(.ARM.exidx*) } > FLASH
    .data : ALIGN(4) { data_start = .; *(.data*) data_end = .; } > RAM AT > FLASH
    .bss : ALIGN(4) { bss_start = .; *(SORT_BY_ALIGNMENT(.bss*)) bss_end = .; } > RAM
}

data_image = LOADADDR(.data);
ASSERT(bss_end == ADDR(.bss) + SIZEOF(.bss), "some statics would not be zeroed")
__StackTop = ORIGIN(RAM) + LENGTH(RAM);
__StackLimit = __StackTop - 48K;
