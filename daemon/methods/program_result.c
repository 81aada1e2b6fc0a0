#include "daemon/methods/program_result.h"

static void write_parameter(const Parameter *parameter, Writer *writer)
{
    MapWriter map = map_begin(writer);
    writer_string(map_key(&map, "name"), parameter->name);
    writer_string(map_key(&map, "type"), parameter->type);
    writer_string(map_key(&map, "space"), address_space_name(parameter->space));
    writer_bool(map_key(&map, "const"), parameter->is_const);
    if (parameter->kind == TYPE_NUMBER) {
        writer_string(map_key(&map, "dtype"), dtype_name(parameter->dtype));
        writer_u64(map_key(&map, "width"), parameter->width);
    }
    if (parameter->size)
        writer_u64(map_key(&map, "size"), parameter->size);
    if (parameter->is_volatile)
        writer_bool(map_key(&map, "volatile"), true);
    if (parameter->is_restrict)
        writer_bool(map_key(&map, "restrict"), true);
    if (parameter->kind == TYPE_SAMPLER)
        writer_bool(map_key(&map, "sampler"), true);
    if (parameter->kind == TYPE_IMAGE)
        writer_string(map_key(&map, "access"), parameter->is_const        ? "read_only"
                                               : parameter->is_write_only ? "write_only"
                                                                          : "read_write");
}

static void write_signature(const Kernel *kernel, Writer *writer)
{
    writer_array(writer, kernel->parameter_count);
    for (uint32_t i = 0; i < kernel->parameter_count; i++)
        write_parameter(&kernel->parameters[i], writer);
}

static void write_properties(const Kernel *kernel, Writer *writer)
{
    const KernelLimits *limits = &kernel->limits;
    MapWriter map = map_begin(writer);
    writer_string(map_key(&map, "attributes"), kernel->signature->attributes);
    writer_u64(map_key(&map, "max_group_size"), limits->max_group_size);
    writer_u64(map_key(&map, "group_multiple"), kernel->signature->group_multiple);
    writer_array(map_key(&map, "required_group"), 3);
    for (size_t i = 0; i < 3; i++)
        writer_u64(writer, limits->required_group[i]);
    writer_u64(map_key(&map, "local_bytes"), limits->local_bytes);
    writer_u64(map_key(&map, "private_bytes"), kernel->signature->private_bytes);
}

static void write_for_each_kernel(const Program *program, Writer *writer,
                                  void (*write)(const Kernel *, Writer *))
{
    writer_map(writer, program->build.signatures.kernel_count);
    for (uint32_t i = 0; i < program->build.signatures.kernel_count; i++) {
        writer_text(writer, program->build.kernels[i].name);
        write(&program->build.kernels[i], writer);
    }
}

void program_result_write(const Program *program, MapWriter *map)
{
    static const char *const kinds[] = {[GOAL_BUILD] = "executable",
                                        [GOAL_COMPILE] = "object",
                                        [GOAL_LINK] = "executable",
                                        [GOAL_LINK_LIBRARY] = "library"};
    writer_string(map_key(map, "kind"), kinds[program->build.input.goal]);
    writer_array(map_key(map, "kernels"), program->build.signatures.kernel_count);
    for (uint32_t i = 0; i < program->build.signatures.kernel_count; i++)
        writer_text(map->writer, program->build.kernels[i].name);
    write_for_each_kernel(program, map_key(map, "signatures"), write_signature);
    write_for_each_kernel(program, map_key(map, "properties"), write_properties);
    writer_bool(map_key(map, "prints"), program->prints);
    writer_bool(map_key(map, "cached"), program->build.came_from_disk || program->is_claimed);
    writer_string(map_key(map, "log"), program->build.log ? program->build.log : "");
}
