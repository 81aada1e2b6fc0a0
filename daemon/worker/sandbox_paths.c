#include "daemon/worker/sandbox_paths.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <glob.h>
#include <link.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/common/log.h"
#include "daemon/common/scratch.h"
#include "proto/checked.h"
#include "proto/writer.h"

static const struct {
    Grant grant;
    const char *pattern;
} system_paths[] = {
    {GRANT_READ, "/etc/{ld.so.cache,localtime,OpenCL,drirc,nvidia/nvidia-application-profiles*}"},
    {GRANT_READ, "/{nix,gnu}/store"},
    {GRANT_READ, "/sys/{bus,class,dev,devices,module,kernel/mm,fs/cgroup}"},
    {GRANT_READ, "/proc/{self,cpuinfo,meminfo,devices,modules,driver,sys/vm}"},
    {GRANT_READ, "/dev/{random,urandom,nvidia-caps}"},
    {GRANT_LIST, "/dev/dri"},
    {GRANT_DEVICE, "/dev/{null,zero,dri/renderD*,kfd,dxg,mali[0-9]*}"},
    {GRANT_DEVICE, "/dev/nvidia{[0-9]*,ctl,-uvm}"},
    /* NVIDIA's driver names its threads there, and gives up if it cannot. */
    {GRANT_DEVICE, "/proc/self/task"},
};

/* The parts of an installation that hold drivers, their compilers and their data. */
static const char *const prefix_parts[] = {
    "lib",
    "lib32",
    "lib64",
    "libexec",
    "bin",
    "include",
    "share/pocl",
    "share/hwloc",
    "share/clc",
    "share/libdrm",
    "share/drirc.d",
    "share/nvidia",
    "amdgcn",
    "etc/OpenCL",
    "x86_64-conda-linux-gnu",
    "aarch64-conda-linux-gnu",
};

typedef struct {
    Ruleset *ruleset;
    Path hidden[2]; /* the cache and the state of all users, resolved; or empty */
    Writer folders; /* of libraries: resolved, distinct, and each ending in a NUL */
} Search;

typedef void Visit(Search *search, const char *path);

static bool contains(const char *folder, const char *path)
{
    size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    return strncmp(folder, path, length) == 0 && (path[length] == '/' || !path[length]);
}

static void each_entry(Search *search, const char *folder, const char *pattern, Visit *visit)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    Path path;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (fnmatch(pattern, entry->d_name, FNM_PERIOD) == 0 &&
            path_format(&path, "%s/%s", folder, entry->d_name))
            visit(search, path.chars);
    closedir(listing);
}

static void each_listed(Search *search, const char *list, const char *separators, Visit *visit)
{
    Path path;
    for (size_t length; list && *list; list += length + (list[length] != '\0')) {
        length = strcspn(list, separators);
        if (length && path_format(&path, "%.*s", (int)length, list))
            visit(search, path.chars);
    }
}

static void each_absolute_line(Search *search, const char *file_name, Visit *visit)
{
    FILE *file = fopen(file_name, "re");
    if (!file)
        return;
    for (Path line; fgets(line.chars, sizeof line.chars, file);) {
        line.chars[strcspn(line.chars, "\r\n")] = '\0';
        if (line.chars[0] == '/')
            visit(search, line.chars);
    }
    fclose(file);
}

static void allow_reading(Search *search, const char *path);

static void allow_reading_unless_link(Search *search, const char *path)
{
    struct stat info;
    if (lstat(path, &info) == 0 && !S_ISLNK(info.st_mode))
        allow_reading(search, path);
}

/* Landlock has no exceptions, so a folder above a hidden one is allowed entry by entry. */
static void allow_reading(Search *search, const char *path)
{
    Path real;
    bool is_above = false;
    if (!realpath(path, real.chars))
        return;
    for (size_t i = 0; i < COUNT_OF(search->hidden); i++) {
        if (strcmp(real.chars, search->hidden[i].chars) == 0)
            return;
        is_above |= contains(real.chars, search->hidden[i].chars);
    }
    if (is_above)
        each_entry(search, real.chars, "*", allow_reading_unless_link);
    else
        ruleset_allow(search->ruleset, real.chars, GRANT_READ);
}

/* A library that lies loose in such a folder says nothing about its neighbours. */
static bool is_general_purpose(const char *folder)
{
    static const char *const general[] = {"/etc", "/home", "/root", "/run", "/tmp", "/var/tmp"};
    for (size_t i = 0; i < COUNT_OF(general); i++)
        if (contains(folder, general[i]))
            return true;
    Path home;
    const char *variable = getenv("HOME");
    return fnmatch("/home/*", folder, FNM_PATHNAME) == 0 ||
           (variable && realpath(variable, home.chars) && contains(folder, home.chars));
}

static void allow_shared_object(Search *search, const char *path)
{
    ruleset_allow(search->ruleset, path, GRANT_READ);
}

static void note_folder(Search *search, const char *path)
{
    Path real;
    Writer *folders = &search->folders;
    if (path[0] != '/' || !realpath(path, real.chars))
        return;
    for (size_t at = 0; at < folders->length; at += strlen(folders->bytes + at) + 1)
        if (strcmp(folders->bytes + at, real.chars) == 0)
            return;
    writer_raw(folders, real.chars, strlen(real.chars) + 1);
}

/* A bare name is left to the search path, whose folders are noted anyway. */
static void note_library(Search *search, const char *path)
{
    Path real;
    if (!strchr(path, '/') || !realpath(path, real.chars))
        return;
    *strrchr(real.chars, '/') = '\0';
    note_folder(search, real.chars);
}

static int note_loaded(struct dl_phdr_info *library, size_t size, void *search)
{
    (void)size;
    note_library(search, library->dlpi_name);
    return 0;
}

static void note_icd_file(Search *search, const char *path)
{
    allow_reading(search, path);
    each_absolute_line(search, path, note_library);
}

/* To the ICD loader, a folder of .icd files, one such file, or a library. */
static void note_vendors(Search *search, const char *path)
{
    struct stat info;
    if (stat(path, &info) < 0)
        return;
    if (S_ISDIR(info.st_mode)) {
        ruleset_allow(search->ruleset, path, GRANT_LIST);
        each_entry(search, path, "*.icd", note_icd_file);
    } else if (fnmatch("*.icd", path, 0) == 0) {
        note_icd_file(search, path);
    } else {
        note_library(search, path);
    }
}

static void note_loader_file(Search *search, const char *path)
{
    each_absolute_line(search, path, note_folder);
}

static void allow_prefix(Search *search, const char *prefix)
{
    Path path;
    for (size_t i = 0; i < COUNT_OF(prefix_parts); i++)
        if (path_format(&path, "%s/%s", prefix, prefix_parts[i]))
            allow_reading(search, path.chars);
    if (path_format(&path, "%s/etc/OpenCL/vendors", prefix))
        note_vendors(search, path.chars);
}

static void allow_library_folder(Search *search, Path *folder)
{
    if (is_general_purpose(folder->chars)) {
        each_entry(search, folder->chars, "*.so*", allow_shared_object);
        return;
    }
    allow_reading(search, folder->chars);
    /* PREFIX/lib, or one folder further down. /var/lib is no installation's. */
    for (int depth = 0; depth < 2 && strrchr(folder->chars, '/'); depth++) {
        char *name = strrchr(folder->chars, '/');
        *name++ = '\0';
        if (strcmp(name, "lib") != 0 && strcmp(name, "lib64") != 0)
            continue;
        if (strcmp(folder->chars, "/usr") != 0 && strcmp(folder->chars, "/var") != 0)
            allow_prefix(search, folder->chars);
        return;
    }
}

static void allow_drivers(Search *search)
{
    allow_prefix(search, "");
    allow_prefix(search, "/usr");
    allow_prefix(search, "/usr/local");
    dl_iterate_phdr(note_loaded, search);
    note_loader_file(search, "/etc/ld.so.conf");
    each_entry(search, "/etc/ld.so.conf.d", "*.conf", note_loader_file);
    each_listed(search, getenv("LD_LIBRARY_PATH"), ":;", note_folder);
    each_listed(search, getenv("OCL_ICD_FILENAMES"), ":", note_library);
    each_listed(search, getenv("OCL_ICD_VENDORS"), ":", note_vendors);
    each_listed(search, getenv("OPENCL_VENDOR_PATH"), ":", note_vendors);

    /* The list grows on the way, as installations turn out to have drivers of their own. */
    for (size_t at = 0; at < search->folders.length;) {
        Path folder;
        path_format(&folder, "%s", search->folders.bytes + at);
        at += strlen(folder.chars) + 1;
        allow_library_folder(search, &folder);
    }
}

static void allow_system(Ruleset *ruleset)
{
    for (size_t i = 0; i < COUNT_OF(system_paths); i++) {
        glob_t found = {0};
        glob(system_paths[i].pattern, GLOB_BRACE | GLOB_NOSORT, NULL, &found);
        for (size_t j = 0; j < found.gl_pathc; j++)
            ruleset_allow(ruleset, found.gl_pathv[j], system_paths[i].grant);
        globfree(&found);
    }
}

static void allow_extra(Search *search, const char *item)
{
    bool is_writable = item[0] != '/';
    const char *path = strchr(item, '/');
    if (access(path, F_OK) < 0)
        log_warning("--sandbox-path %s is left out: %s", path, strerror(errno));
    else if (is_writable)
        ruleset_allow(search->ruleset, path, GRANT_ALL);
    else
        allow_reading(search, path);
}

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
static void allow_sanitizer_option(Search *search, const char *option)
{
    Path path;
    const char *value = strchr(option, '/');
    if (!value || !path_format(&path, "%.*s", (int)strcspn(value, "'\""), value))
        return;
    if (fnmatch("suppressions=*", option, 0) == 0)
        allow_reading(search, path.chars);
    *strrchr(path.chars, '/') = '\0';
    if (fnmatch("log_path=*", option, 0) == 0)
        ruleset_allow(search->ruleset, path.chars, GRANT_WRITE);
}

static void allow_sanitizers(Search *search)
{
    static const char *const variables[] = {"ASAN_OPTIONS", "LSAN_OPTIONS", "TSAN_OPTIONS",
                                            "UBSAN_OPTIONS"};
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        each_listed(search, getenv(variables[i]), ":", allow_sanitizer_option);
    ruleset_allow(search->ruleset, "/proc/self/exe", GRANT_READ);
}
#else
static void allow_sanitizers(Search *search)
{
    (void)search;
}
#endif

static Path resolved(const Path *path)
{
    Path real;
    return realpath(path->chars, real.chars) ? real : *path;
}

void sandbox_paths_allow(Ruleset *ruleset, const Runtime *runtime, const DriverFolder *folder)
{
    const Settings *settings = &runtime->settings;
    /* A user's own daemon has nobody to hide the names from, and older versions of systemd put
     * them in its folder of settings, which may well be its --kernel-dir. */
    bool is_shared = settings->group != SETTING_NO_GROUP;
    Search search = {.ruleset = ruleset,
                     .hidden = {resolved(&settings->cache_dir),
                                is_shared ? resolved(&settings->state_dir) : (Path){""}}};
    allow_system(ruleset);
    allow_drivers(&search);
    allow_sanitizers(&search);
    allow_reading(&search, settings->kernel_dir.chars);
    each_listed(&search, settings->sandbox_paths.chars, ",", allow_extra);

    ruleset_allow(ruleset, runtime->user_cache.chars, GRANT_WRITE);
    if (!runtime->user_state_failure)
        ruleset_allow(ruleset, runtime->user_state.chars, GRANT_WRITE);
    for (size_t i = 0; scratch_folder(i); i++)
        ruleset_allow(ruleset, scratch_folder(i), GRANT_WRITE);
    for (size_t i = 0; i < COUNT_OF(folder->chosen); i++)
        ruleset_allow(ruleset, folder->chosen[i].chars, GRANT_WRITE);
    if (search.folders.failed)
        ruleset->failure = ENOMEM;
    writer_deinit(&search.folders);
}
