// Starts the MPS2 board, and ends the emulator with the status that `main` returns.

#include "board.h"

#include <stdint.h>
#include <string.h>

typedef struct {
    uint32_t data, state, control, interrupts, divider;
} uart;

#define UART ((volatile uart *)0x40004000)
#define COPROCESSOR_ACCESS (*(volatile uint32_t *)0xE000ED88)

enum { UART_IS_FULL = 1, UART_SENDS = 1, SEMIHOSTING_EXIT = 0x20, APPLICATION_EXIT = 0x20026 };

extern char data_start[], data_end[], data_image[], bss_start[], bss_end[];

int main(void);

bool serial_write(void *user, const char *text, size_t size) {
    (void)user;
    while (size--) {
        while (UART->state & UART_IS_FULL) {}
        UART->data = (uint8_t)*text++;
    }
    return true;
}

void serial_print(const char *text) {
    serial_write(NULL, text, strlen(text));
}

static void stop(int status) {
    const uint32_t reason[] = {APPLICATION_EXIT, (uint32_t)status};
    __asm__ volatile("movs r0, %0; mov r1, %1; bkpt 0xAB" ::"I"(SEMIHOSTING_EXIT), "r"(reason) : "r0", "r1", "memory");
}

void start(void) {
    COPROCESSOR_ACCESS |= 0xF << 20;
    memcpy(data_start, data_image, (size_t)(data_end - data_start));
    memset(bss_start, 0, (size_t)(bss_end - bss_start));
    UART->divider = 16;
    UART->control = UART_SENDS;
    stop(main());
}

static void hard_fault(void) {
    serial_print("hard fault\n");
    stop(3);
}

__attribute__((used, section(".vectors"))) static const struct {
    char *stack;
    void (*reset)(void), (*nmi)(void), (*hard_fault)(void);
} vectors = {__StackTop, start, hard_fault, hard_fault};
