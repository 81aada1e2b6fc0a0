#include "daemon/methods/status_setup.h"

#include <errno.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "daemon/opencl/registry.h"

static void write_text_or_nil(Writer *writer, const char *text)
{
    char escaped[PATH_MAX];
    if (!text) {
        writer_nil(writer);
        return;
    }
    text_escape(escaped, sizeof escaped, text_of(text));
    writer_string(writer, escaped);
}

static void write_drivers(const Registry *registry, Writer *writer)
{
    writer_array(writer, registry->count);
    for (uint32_t i = 0; i < registry->count; i++) {
        const RegisteredDriver *driver = &registry->items[i];
        MapWriter map = map_begin(writer);
        writer_string(map_key(&map, "library"), driver->library);
        writer_string(map_key(&map, "source"), driver->source);
        writer_u64(map_key(&map, "devices"), driver->devices);
        write_text_or_nil(map_key(&map, "problem"), driver->fix ? driver->problem : NULL);
        write_text_or_nil(map_key(&map, "fix"), driver->fix);
    }
}

static void write_cache(const char *folder, Writer *writer)
{
    struct statvfs disk = {0};
    bool is_usable = access(folder, W_OK | X_OK) == 0 && statvfs(folder, &disk) == 0;
    const char *problem = is_usable ? NULL : strerror(errno);
    MapWriter map = map_begin(writer);
    write_text_or_nil(map_key(&map, "folder"), folder);
    writer_u64(map_key(&map, "free_bytes"), (uint64_t)disk.f_bavail * disk.f_frsize);
    write_text_or_nil(map_key(&map, "problem"), problem);
}

void status_write_setup(const Path *user_cache, MapWriter *status)
{
    write_drivers(registry_get(), map_key(status, "drivers"));
    write_cache(user_cache->chars, map_key(status, "cache"));
}
