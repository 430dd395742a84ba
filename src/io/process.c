#include "io/process.h"

#include "io/fs.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

enum { PROC_TEXT_BYTES = 1024, FIELDS_FROM_STATE_TO_START = 19 };

/* Files under /proc report no size, so fs_read finds them empty. */
static const char *read_proc(Arena *a, const char *path) {
    char *text = arena_alloc(a, PROC_TEXT_BYTES);
    AUTO(File) file = FILE_CLOSED;
    size_t len;
    err_free(file_open(path, O_RDONLY, &file));
    err_free(file_read_at(&file, 0, text, PROC_TEXT_BYTES - 1, &len));
    return str_dup(a, str_trim(str_of(text)));
}

static const char *read_link(Arena *a, const char *path) {
    char *text = arena_alloc(a, PROC_TEXT_BYTES);
    return readlink(path, text, PROC_TEXT_BYTES - 1) > 0 ? text : "";
}

/* The fields of /proc/PID/stat from the state on. The name before it may hold anything. */
static const char *read_status(Arena *a, int64_t pid) {
    const char *name_end =
        strrchr(read_proc(a, text_format(a, "/proc/%" PRId64 "/stat", pid)), ')');
    return name_end ? name_end + strspn(name_end, ") ") : "";
}

static int64_t start_ticks(const char *status) {
    for (int i = 0; i < FIELDS_FROM_STATE_TO_START && status; i++)
        status = *status ? strchr(status + 1, ' ') : NULL;
    return status ? strtoll(status, NULL, 10) : 0;
}

ProcessName process_self(Arena *a) {
    char *host = arena_alloc(a, HOST_NAME_MAX + 1);
    gethostname(host, HOST_NAME_MAX);
    const char *boot = read_proc(a, "/proc/sys/kernel/random/boot_id");
    const char *pids = read_link(a, "/proc/self/ns/pid"),
               *time = read_link(a, "/proc/self/ns/time");
    const char *space = *boot && *pids ? text_format(a, "%s %s %s", boot, pids, time) : "";
    return (ProcessName){host, space, getpid(), start_ticks(read_status(a, getpid()))};
}

bool process_is_dead(ProcessName process) {
    AUTO(Arena) a = {0};
    ProcessName self = process_self(&a);
    bool is_here =
        *self.space && text_eq(process.space, self.space) && text_eq(process.host, self.host);
    if (!is_here || process.pid <= 0 || process.pid > INT_MAX) return false;
    if (kill((pid_t)process.pid, 0) != 0 && errno == ESRCH) return true;
    const char *status = read_status(&a, process.pid);
    int64_t started = start_ticks(status);
    return *status == 'Z' || (started && process.started && started != process.started);
}

void process_allow_all_open_files(void) {
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) != 0) return;
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
}
