#include "daemon/worker/sandbox_ruleset.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/landlock.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "daemon/common/files.h"

#define FS(right) LANDLOCK_ACCESS_FS_##right

/* The headers of a build machine can be older than the kernel that the daemon meets. */
#define FS_REFER (UINT64_C(1) << 13)
#define FS_TRUNCATE (UINT64_C(1) << 14)
#define FS_IOCTL_DEV (UINT64_C(1) << 15)
#define NET_BIND_AND_CONNECT_TCP 3
#define SCOPE_ABSTRACT_SOCKETS_AND_SIGNALS 3

typedef struct {
    uint64_t handled_access_fs, handled_access_net, scoped;
} RulesetAttributes;

enum {
    /* Before this no file could move between folders, which PoCL's builds depend on. */
    VERSION_REFER = 2,
    VERSION_TRUNCATE,
    VERSION_NET,
    VERSION_IOCTL,
    VERSION_SCOPES,
};

#define READING (FS(READ_FILE) | FS(READ_DIR))
#define CHANGING (FS(WRITE_FILE) | FS_TRUNCATE)
/* No symbolic links: a later worker tidies the cache before it is confined. */
#define ARRANGING (FS(MAKE_REG) | FS(MAKE_DIR) | FS(REMOVE_FILE) | FS(REMOVE_DIR) | FS_REFER)
#define FILE_RIGHTS (FS(READ_FILE) | FS(EXECUTE) | CHANGING | FS_IOCTL_DEV)

static const uint64_t rights[] = {
    [GRANT_LIST] = FS(READ_DIR),
    [GRANT_READ] = READING | FS(EXECUTE),
    [GRANT_DEVICE] = READING | CHANGING | FS_IOCTL_DEV,
    [GRANT_WRITE] = READING | CHANGING | ARRANGING,
    [GRANT_ALL] = FS(READ_DIR) | FILE_RIGHTS | ARRANGING,
};

bool ruleset_init(Ruleset *ruleset)
{
    *ruleset = (Ruleset){.fd = -1};
    long version = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    if (version < VERSION_REFER)
        return true;
    ruleset->version = (uint32_t)version;
    ruleset->handled = (FS_REFER - 1) | FS_REFER | (version >= VERSION_TRUNCATE ? FS_TRUNCATE : 0) |
                       (version >= VERSION_IOCTL ? FS_IOCTL_DEV : 0);
    RulesetAttributes attributes = {
        .handled_access_fs = ruleset->handled,
        .handled_access_net = version >= VERSION_NET ? NET_BIND_AND_CONNECT_TCP : 0,
        .scoped = version >= VERSION_SCOPES ? SCOPE_ABSTRACT_SOCKETS_AND_SIGNALS : 0,
    };
    ruleset->fd = (int)syscall(SYS_landlock_create_ruleset, &attributes, sizeof attributes, 0);
    return ruleset->fd >= 0;
}

void ruleset_allow(Ruleset *ruleset, const char *path, Grant grant)
{
    int fd = open(path, O_PATH | O_CLOEXEC);
    struct stat info;
    if (fd < 0 || fstat(fd, &info) < 0) {
        if (errno == EMFILE || errno == ENFILE || errno == ENOMEM)
            ruleset->failure = errno;
        descriptor_close(&fd);
        return;
    }
    struct landlock_path_beneath_attr rule = {.allowed_access = rights[grant] & ruleset->handled,
                                              .parent_fd = fd};
    if (!S_ISDIR(info.st_mode))
        rule.allowed_access &= FILE_RIGHTS;
    if (rule.allowed_access &&
        syscall(SYS_landlock_add_rule, ruleset->fd, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) < 0)
        ruleset->failure = errno;

    /* A rule belongs to an inode, and /proc makes a new one for a name that nobody holds open. */
    struct statfs system;
    if (fstatfs(fd, &system) < 0 || system.f_type != PROC_SUPER_MAGIC)
        close(fd);
}

bool ruleset_enforce(Ruleset *ruleset)
{
    if (!ruleset->failure && syscall(SYS_landlock_restrict_self, ruleset->fd, 0) < 0)
        ruleset->failure = errno;
    descriptor_close(&ruleset->fd);
    errno = ruleset->failure;
    return !ruleset->failure;
}
