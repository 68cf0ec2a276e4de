// The board's serial port, and its stack.

#include <stdbool.h>
#include <stddef.h>

extern char __StackLimit[], __StackTop[];

// A memplan_write_fn, which needs no `user`.
bool serial_write(void *user, const char *text, size_t size);
void serial_print(const char *text);
