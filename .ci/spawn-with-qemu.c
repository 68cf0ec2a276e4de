// Linked into the tests for an emulated processor, so that one can start another. It wraps the two calls
// by which Rust starts a program, and gives to qemu any that has TARGET in its path.

#include <spawn.h>
#include <string.h>

enum { MOST_WORDS = 256 };

int __real_execvp(const char *, char *const[]);
int __real_posix_spawnp(pid_t *, const char *, const posix_spawn_file_actions_t *,
                        const posix_spawnattr_t *, char *const[], char *const[]);

static char *const *emulated(const char **file, char *const words[], char *room[MOST_WORDS]) {
    if (!strstr(*file, TARGET)) return words;
    char *start[] = {QEMU, "-L", LIBRARIES, (char *)*file};
    size_t count = sizeof start / sizeof *start;
    memcpy(room, start, sizeof start);
    while ((room[count] = *++words))
        if (++count == MOST_WORDS) __builtin_trap();
    *file = QEMU;
    return room;
}

int __wrap_execvp(const char *file, char *const words[]) {
    char *room[MOST_WORDS];
    words = emulated(&file, words, room);
    return __real_execvp(file, words);
}

int __wrap_posix_spawnp(pid_t *id, const char *file, const posix_spawn_file_actions_t *actions,
                        const posix_spawnattr_t *attributes, char *const words[], char *const environment[]) {
    char *room[MOST_WORDS];
    words = emulated(&file, words, room);
    return __real_posix_spawnp(id, file, actions, attributes, words, environment);
}
