#include "io/fs.h"

#include "base/buf.h"
#include "base/fault.h"
#include "base/id.h"
#include "base/limits.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

bool fs_exists(const char *path) {
    return access(path, F_OK) == 0;
}

bool fs_is_dir(const char *path) {
    struct stat info;
    return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

Err *file_open(const char *path, int flags, File *out) {
    *out = (File){.fd = open(path, flags | O_CLOEXEC, 0666), .path = path};
    return out->fd < 0 ? err_system(errno, "cannot open %s", path) : NULL;
}

Err *file_write(File *file, Str bytes) {
    while (bytes.len) {
        ssize_t written = write(file->fd, bytes.ptr, bytes.len);
        if (written < 0 && errno != EINTR) return err_system(errno, "cannot write %s", file->path);
        if (written > 0) bytes = str_skip(bytes, (size_t)written);
    }
    return NULL;
}

Err *file_read_at(const File *file, int64_t offset, char *into, size_t len, size_t *got) {
    for (*got = 0; *got < len;) {
        ssize_t count = pread(file->fd, into + *got, len - *got, offset + (int64_t)*got);
        if (count == 0) break;
        if (count < 0 && errno != EINTR) return err_system(errno, "cannot read %s", file->path);
        if (count > 0) *got += (size_t)count;
    }
    return NULL;
}

bool file_try_lock(File *file) {
    return flock(file->fd, LOCK_EX | LOCK_NB) == 0;
}

void File_cleanup(File *file) {
    if (file->fd >= 0) close(file->fd);
    *file = FILE_CLOSED;
}

static Err *too_large(const char *path, size_t limit_bytes) {
    return err_hint(err_new(E_LIMIT, NO_LOC, "%s is larger than the limit of %zu MiB",
                            path_name(path), limit_bytes / MIB),
                    "split it, or keep data in a data file");
}

/* As the shell's `<(...)` makes. */
static Err *read_pipe(Arena *a, const File *file, size_t limit_bytes, Str *out) {
    Buf content = buf_new(a);
    buf_add(&content, STR(""));
    char block[16 * KIB];
    for (ssize_t got; (got = read(file->fd, block, sizeof block));) {
        if (got < 0 && errno != EINTR) return err_system(errno, "cannot read %s", file->path);
        if (got > 0) buf_add(&content, (Str){block, (size_t)got});
        if (content.len > limit_bytes) return too_large(file->path, limit_bytes);
    }
    *out = buf_str(&content);
    return NULL;
}

Err *fs_read(Arena *a, const char *path, size_t limit_bytes, Str *out) {
    AUTO(File) file = FILE_CLOSED;
    TRY(file_open(path, O_RDONLY, &file));
    struct stat info;
    if (fstat(file.fd, &info) != 0) return err_system(errno, "cannot read %s", path);
    size_t size = (size_t)info.st_size;
    if (size > limit_bytes) return too_large(path, limit_bytes);
    if (S_ISFIFO(info.st_mode)) return read_pipe(a, &file, limit_bytes, out);
    char *content = arena_alloc_raw(a, size + 1);
    TRY(file_read_at(&file, 0, content, size, &size));
    content[size] = '\0';
    *out = (Str){content, size};
    return NULL;
}

Err *fs_list_unsorted(Arena *a, const char *dir, TextList *out) {
    *out = (TextList){0};
    DIR *stream = opendir(dir);
    if (!stream)
        return errno == ENOENT || errno == ENOTDIR ? NULL
                                                   : err_system(errno, "cannot list %s", dir);
    const struct dirent *entry;
    while (errno = 0, entry = readdir(stream))
        if (!text_eq(entry->d_name, ".") && !text_eq(entry->d_name, ".."))
            PUSH(a, *out, text_dup(a, entry->d_name));
    Err *err = errno ? err_system(errno, "cannot list %s", dir) : NULL;
    closedir(stream);
    return err;
}

Err *fs_list(Arena *a, const char *dir, TextList *out) {
    TRY(fs_list_unsorted(a, dir, out));
    text_list_sort(out);
    return NULL;
}

int64_t fs_tree_bytes(const char *path) {
    struct stat info;
    if (lstat(path, &info) != 0) return 0;
    if (!S_ISDIR(info.st_mode)) return info.st_size;
    AUTO(Arena) a = {0};
    TextList names;
    err_free(fs_list_unsorted(&a, path, &names));
    int64_t bytes = 0;
    FOR_EACH (name, names) bytes += fs_tree_bytes(path_join(&a, path, *name));
    return bytes;
}

Err *fs_make_dirs(const char *dir) {
    if (mkdir(dir, 0777) == 0) return NULL;
    int cause = errno;
    AUTO(Arena) scratch = {0};
    const char *parent = path_parent(&scratch, dir);
    if (cause == ENOENT && !text_eq(parent, dir)) {
        TRY(fs_make_dirs(parent));
        if (mkdir(dir, 0777) == 0) return NULL;
        cause = errno;
    }
    return fs_is_dir(dir) ? NULL : err_system(cause, "cannot create the folder %s", dir);
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk) {
    (void)info, (void)kind, (void)walk;
    return remove(path) != 0 && errno != ENOENT ? -1 : 0;
}

Err *fs_remove_tree(const char *path) {
    if (nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS) == 0 || errno == ENOENT) return NULL;
    return err_system(errno, "cannot remove %s", path);
}

Err *fs_sync(const char *path) {
    AUTO(File) file = FILE_CLOSED;
    TRY(file_open(path, O_RDONLY, &file));
    return fsync(file.fd) != 0 ? err_system(errno, "cannot flush %s", path) : NULL;
}

static Err *write_then_rename(const char *draft, const char *path, Str content, bool durable) {
    AUTO(File) file = FILE_CLOSED;
    TRY(file_open(draft, O_WRONLY | O_CREAT | O_EXCL, &file));
    TRY(file_write(&file, content));
    if (durable && fsync(file.fd) != 0) return err_system(errno, "cannot write %s", path);
    if (durable) TRY(fault_point("before-rename"));
    return rename(draft, path) != 0 ? err_system(errno, "cannot write %s", path) : NULL;
}

Err *fs_replace_through(const char *draft, const char *path, Str content, Durability durability) {
    AUTO(Arena) a = {0};
    Err *err = write_then_rename(draft, path, content, durability == FS_DURABLE);
    if (err) unlink(draft);
    return err || durability != FS_DURABLE ? err : fs_sync(path_parent(&a, path));
}

Err *fs_replace(const char *path, Str content, Durability durability) {
    AUTO(Arena) a = {0};
    const char *dir = path_parent(&a, path);
    TRY(fs_make_dirs(dir));
    const char *draft = text_format(&a, "%s/.pz-%s.tmp", dir, id_random(&a, 16));
    return fs_replace_through(draft, path, content, durability);
}

/* The draft is never more open than the file, which may hold a password. */
static Err *make_draft_like(const char *draft, const struct stat *model, Str content) {
    AUTO(File) file = {open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600), draft};
    if (file.fd < 0) return err_system(errno, "cannot create %s", draft);
    TRY(file_write(&file, content));
    bool has_owner = fchown(file.fd, model->st_uid, model->st_gid) == 0 ||
                     fchown(file.fd, (uid_t)-1, model->st_gid) == 0;
    if (fchmod(file.fd, model->st_mode & (has_owner ? 0777 : 0707)) != 0 || fsync(file.fd) != 0)
        return err_system(errno, "cannot write %s", draft);
    return fault_point("before-rename");
}

Err *fs_rewrite(const char *path, Str content) {
    AUTO(Arena) a = {0};
    const char *real = path_resolve(&a, path_absolute(&a, path)), *dir = path_parent(&a, real);
    struct stat info;
    if (stat(real, &info) != 0) return fs_replace(real, content, FS_DURABLE);
    if (access(real, W_OK) != 0) return err_system(errno, "cannot write %s", path);
    const char *draft = text_format(&a, "%s/.pz-%s.tmp", dir, id_random(&a, 16));
    Err *err = make_draft_like(draft, &info, content);
    if (!err && rename(draft, real) != 0) err = err_system(errno, "cannot write %s", path);
    if (err) unlink(draft);
    return err ? err : fs_sync(dir);
}
