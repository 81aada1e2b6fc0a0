/* The reader of a hand-over's manifest, and the life of the clients that it has made.
 *
 * After the header of input.h, an input is a run of msgpack values. An array starts a parcel, and
 * describes its descriptors as in manifests/version-1.txt. What follows, up to the next array, is
 * that parcel's manifest. A socket's description may list the messages that its client "sends". */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "daemon/handover/loader.h"
#include "proto/frame.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/input.h"
#include "tests/fuzz/rig.h"

#define PARCELS_MAX 3
#define STAND_INS_MAX 32

typedef struct {
    Writer manifest, fds; /* of the parcel that is being put together */
    size_t parcel_count;
    int socket;
    Writer clients; /* an array of their ends of their sockets */
    uint64_t storage_bytes;
    bool has_commands;
} Sender;

static int make_memory(Record description)
{
    int fd = memfd_create("stand-in", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    EXPECT(ftruncate(fd, (off_t)record_number(description, "size", MIB(4))) == 0);
    EXPECT(fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0);
    const Value *runs = record_part(description, "bytes").map;
    for (uint32_t i = 0; runs && i < runs->via.map.size; i++) {
        const msgpack_object_kv *run = &runs->via.map.ptr[i];
        Text bytes;
        if (run->key.type == MSGPACK_OBJECT_POSITIVE_INTEGER && value_get_text(&run->val, &bytes) &&
            pwrite(fd, bytes.chars, bytes.length, (off_t)run->key.via.u64) < 0)
            break;
    }
    return fd;
}

static int append_packed(void *writer, const char *bytes, size_t length)
{
    writer_raw(writer, bytes, length);
    return 0;
}

static int make_socket(Sender *sender, Record description)
{
    int ends[2];
    EXPECT(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) == 0);
    ARRAY_ADD(&sender->clients, int, ends[0]);
    Writer bytes = {0};
    msgpack_packer packer = {&bytes, append_packed};
    ValueList messages = record_list(description, "sends");
    for (size_t i = 0; i < messages.count; i++)
        msgpack_pack_object(&packer, messages.items[i]);
    EXPECT(send(ends[0], bytes.bytes, bytes.length, 0) == (ssize_t)bytes.length);
    writer_deinit(&bytes);
    return ends[1];
}

static int make_stand_in(Sender *sender, Record description)
{
    if (record_is(description, "socket"))
        return make_socket(sender, description);
    if (record_is(description, "pidfd"))
        return (int)syscall(SYS_pidfd_open, getpid(), 0);
    return make_memory(description);
}

static void close_all(Writer *fds)
{
    for (size_t i = 0; i < ARRAY_COUNT(fds, int); i++)
        close(ARRAY_AT(fds, int, i));
    writer_deinit(fds);
}

static void send_parcel(Sender *sender)
{
    Error error;
    if (sender->manifest.length || sender->fds.length) {
        EXPECT(parcel_send(sender->socket, &sender->manifest, &sender->fds, &error));
        sender->parcel_count++;
    }
    writer_deinit(&sender->manifest);
    close_all(&sender->fds);
}

static void send_parcels(Sender *sender, Text rest)
{
    static const FrameLimits limits = {MIB(1), MIB(1), 16};
    msgpack_zone *zone = msgpack_zone_new(KIB(16));
    for (Frame frame = {0}; sender->parcel_count < PARCELS_MAX; frame = (Frame){0}) {
        Value value;
        if (frame_scan(&frame, &limits, rest.chars, rest.length) != FRAME_COMPLETE)
            break;
        EXPECT(value_decode(rest.chars, frame.length, zone, &value));
        Record record = {&value, &(Error){0}};
        if (value_is_array(&value)) {
            send_parcel(sender);
            for (size_t i = 0; i < min_u64(value.via.array.size, STAND_INS_MAX); i++)
                ARRAY_ADD(&sender->fds, int,
                          make_stand_in(sender, (Record){&value.via.array.ptr[i], &(Error){0}}));
        } else {
            writer_raw(&sender->manifest, rest.chars, frame.length);
        }
        if (record_is(record, "storage"))
            sender->storage_bytes += record_number(record, "size", SETTING_UNLIMITED);
        sender->has_commands |= record_is(record, "move") || record_is(record, "launch");
        rest = (Text){rest.chars + frame.length, rest.length - frame.length};
    }
    writer_append(&sender->manifest, rest);
    send_parcel(sender);
    msgpack_zone_free(zone);
}

/* Returns whether any client has got anything. */
static bool receive(const Writer *clients)
{
    static char bytes[KIB(64)];
    bool has_any = false;
    rig_settle();
    for (size_t i = 0; i < ARRAY_COUNT(clients, int); i++)
        while (recv(ARRAY_AT(clients, int, i), bytes, sizeof bytes, 0) > 0)
            has_any = true;
    return has_any;
}

static void serve(const Writer *clients, uint8_t flags)
{
    rig_decide(true);
    if (flags & FLAG_PASS_ON)
        rig_hand_over();
    if (flags & FLAG_ABRUPT)
        return;
    for (size_t i = 0; i < ARRAY_COUNT(clients, int); i++)
        shutdown(ARRAY_AT(clients, int, i), SHUT_WR);
    while (receive(clients))
        continue;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size <= INPUT_HEADER_BYTES)
        return 0;
    rig_select(data[0] & FLAG_DISCRETE);
    int ends[2];
    EXPECT(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) == 0);
    Sender sender = {.socket = ends[0]};
    send_parcels(&sender,
                 (Text){(const char *)data + INPUT_HEADER_BYTES, size - INPUT_HEADER_BYTES});
    shutdown(sender.socket, SHUT_WR);

    /* A worker rightly ends if it has to spill for a repeated command, and the host is full. */
    bool may_lack_room = sender.has_commands &&
                         sender.storage_bytes > rig_engine()->runtime.settings.device_memory / 4;
    const char *objection = rig_inherit(ends[1]);
    if (!objection && !(data[0] & FLAG_ABANDON) && !may_lack_room) {
        serve(&sender.clients, data[0]);
    } else {
        if (objection)
            expect_printable(text_of(objection));
        else
            rig_decide(false);
        /* The clients are still the donor's, and must have noticed nothing. */
        EXPECT(!receive(&sender.clients) && engine_is_unused(rig_engine()));
    }
    close(sender.socket);
    close_all(&sender.clients);
    rig_expect_empty();
    return 0;
}
