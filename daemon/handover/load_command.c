#include "daemon/handover/load_command.h"

#include <stdlib.h>

#include "daemon/methods/grid.h"
#include "proto/checked.h"

static ReplayCommand *begin(Loader *loader, Record record, size_t operand_count)
{
    uint64_t number = record_number(record, "client", ARRAY_COUNT(&loader->clients, Client *));
    ReplayCommand *command = calloc(1, sizeof *command + operand_count * sizeof(ReplayOperand));
    if (command)
        ARRAY_ADD(&loader->commands, ReplayCommand *, command);
    if (!command || loader->commands.failed) {
        loader_expect_memory(record, false);
        free(command);
        return NULL;
    }
    /* The client may go while its commands are being repeated. */
    const Client *client = number ? ARRAY_AT(&loader->clients, Client *, number - 1) : NULL;
    if (client && loader_keep(loader, record, object_ref(client->owner))) {
        command->owner = client->owner;
        command->account = client->account;
    }
    return command;
}

static void read_place(Loader *loader, Record record, const char *key, ReplayOperand *operand)
{
    Record place = record_part(record, key);
    uint64_t number = record_number(place, "memory", UINT64_MAX),
             offset = record_number(place, "offset", UINT64_MAX);
    Storage *storage = loader_object(loader, number, &storage_type);
    HostMemory *host = loader_object(loader, number, NULL);
    uint64_t size = operand->size;
    if (host && size && range_fits(offset, size, host->size)) {
        operand->host = (HostAddress){host, host->bytes + offset};
    } else if (storage && size && !storage_is_image(storage) &&
               range_fits(offset, size, storage->size)) {
        Buffer *buffer =
            buffer_new(storage, &(Layout){DTYPE_U8, shape_flat(size), size, size, offset});
        operand->buffer = loader_keep(loader, record, buffer) ? buffer : NULL;
    } else {
        record_expect(record, key, false);
    }
}

/* Once the hand-over is decided, a command that fails ends the worker. So whatever can be foreseen
 * is refused here, while the donor can still go on. */
static void check_room(const Loader *loader, Record record, const ReplayOperand *operands,
                       size_t count)
{
    uint64_t bytes = 0, limit = loader->engine->memory.budgets[BUDGET_DEVICE].limit;
    for (size_t i = 0; i < count; i++) {
        const Storage *storage = operands[i].buffer ? operands[i].buffer->storage : NULL;
        for (size_t j = 0; storage && j < i; j++)
            if (operands[j].buffer && operands[j].buffer->storage == storage)
                storage = NULL;
        bytes += storage ? storage->size : 0;
    }
    if (bytes > limit && record_is_sound(record))
        error_format(record.error, ERROR_OUT_OF_MEMORY,
                     "an unfinished command needs %s on the device, but --device-memory is %s",
                     text_bytes(bytes).chars, text_bytes(limit).chars);
}

void load_move(Loader *loader, Record record)
{
    ReplayCommand *command = begin(loader, record, 2);
    if (!command)
        return;
    ReplayOperand *to = &command->operands[0], *from = &command->operands[1];
    to->size = from->size = record_number(record, "size", UINT64_MAX);
    to->is_written = true;
    read_place(loader, record, "to", to);
    from->value = record_bytes(record, "pattern", FILL_PATTERN_MAX);
    uint64_t period = from->value.length;
    if (period) {
        record_expect(record, "pattern",
                      to->buffer && (period & (period - 1)) == 0 &&
                          (to->size | to->buffer->layout.offset) % period == 0);
    } else {
        read_place(loader, record, "from", from);
        /* A driver refuses a copy whose ranges overlap, so no journal has one. */
        record_expect(record, "from",
                      to->buffer && from->buffer ? !buffers_overlap(to->buffer, from->buffer)
                                                 : to->buffer || from->buffer);
    }
    check_room(loader, record, command->operands, 2);
}

static void read_argument(Loader *loader, Record part, const Parameter *parameter,
                          ReplayOperand *operand)
{
    const DeviceInfo *info = loader->engine->runtime.info;
    operand->size = record_number(part, "size", UINT64_MAX);
    bool is_valid = parameter->kind != TYPE_IMAGE && parameter->kind != TYPE_SAMPLER;
    if (parameter->space == SPACE_LOCAL) {
        is_valid &= operand->size && operand->size <= info->local_memory_bytes;
    } else if (parameter->space == SPACE_PRIVATE) {
        operand->value = record_bytes(part, "value", KIB(64));
        is_valid &= operand->size && operand->size == operand->value.length &&
                    (!parameter->size || parameter->size == operand->size);
    } else if (value_find(part.map, "at")) {
        operand->is_written = record_flag(part, "is_written");
        read_place(loader, part, "at", operand);
        /* The donor has already made an aligned copy of any other view. */
        is_valid &= operand->buffer && operand->buffer->layout.offset % info->slice_alignment == 0;
    }
    record_expect(part, "arguments", is_valid);
}

void load_launch(Loader *loader, Record record)
{
    const Program *program = loader_need(loader, record, "program", &program_type);
    Kernel *kernel =
        program ? program_find_kernel(program, record_bytes(record, "kernel", UINT32_MAX)) : NULL;
    ValueList arguments = record_list(record, "arguments");
    const Value *global = value_find(record.map, "global");
    if (!kernel || !global || arguments.count != kernel->parameter_count) {
        record_expect(record, "kernel", false);
        return;
    }
    ReplayCommand *command = begin(loader, record, arguments.count);
    if (!command)
        return;
    command->kernel = kernel;
    uint64_t local_bytes = kernel->limits.local_bytes;
    for (size_t i = 0; i < arguments.count; i++) {
        const Parameter *parameter = &kernel->parameters[i];
        read_argument(loader, (Record){&arguments.items[i], record.error}, parameter,
                      &command->operands[i]);
        local_bytes += parameter->space == SPACE_LOCAL ? command->operands[i].size : 0;
    }
    record_expect(record, "arguments",
                  local_bytes <= loader->engine->runtime.info->local_memory_bytes);
    check_room(loader, record, command->operands, arguments.count);
    /* The grid has to pass the checks of a dispatch. */
    Call call = {.runtime = &loader->engine->runtime, .error = record.error};
    if (record_is_sound(record) &&
        grid_parse(&call, kernel, global, value_find(record.map, "local"),
                   value_find(record.map, "offset"), &command->grid) == STEP_DONE)
        record_expect(record, "global", !grid_is_empty(&command->grid));
}
