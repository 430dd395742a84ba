/* io/process.h: this process: its limits, and a name by which another can tell that it has died. */
#pragma once

#include "base/str.h"

typedef struct {
    const char *host;
    const char *space; /* the boot and namespaces in which `pid` means something; "" if unknown */
    int64_t pid;
    int64_t started; /* in ticks since the boot, since pids are reused; 0 if unknown */
} ProcessName;

ProcessName process_self(Arena *a);

/* False if it is alive, or if that cannot be seen from here. */
bool process_is_dead(ProcessName process);

/* Raises the soft limit on open files to the hard one. */
void process_allow_all_open_files(void);
