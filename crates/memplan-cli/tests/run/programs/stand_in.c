#define _GNU_SOURCE
#include "../../../../memplan-c/tests/programs/stand_in.h"

int main(int argc, char **argv) { return run_case(argv[1]); }
