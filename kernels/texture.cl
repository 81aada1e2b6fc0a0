/* texture.sample. Texture units round their weights to 8 bits and leave some modes undefined, so
 * these kernels fetch single texels and do the rest themselves. */

#define ADDRESS_CLAMP 0
#define ADDRESS_WRAP 1
#define ADDRESS_MIRROR 2
#define ADDRESS_BORDER 3

/* Up to here, the edges and centres of texels are exact in a float. */
#define NEAR 0x1p20f

typedef struct {
    int address, linear, normalized;
} Modes;

/* The two texels that one coordinate lies between. One that does not count has the weight 0. */
typedef struct {
    int2 index;
    float2 weight;
    bool is_defined;
} Taps;

/* The texel that stands for any cell of the axis, or -1 for the border. */
int address_cell(int cell, int size, int address)
{
    if (cell >= 0 && cell < size)
        return cell;
    if (address == ADDRESS_CLAMP)
        return clamp(cell, 0, size - 1);
    if (address == ADDRESS_BORDER)
        return -1;
    int period = address == ADDRESS_WRAP ? size : 2 * size;
    int phase = cell % period;
    phase += phase < 0 ? period : 0;
    return phase < size ? phase : period - 1 - phase;
}

Taps locate(float coordinate, int size, Modes modes)
{
    float scale = modes.normalized ? size : 1, length = modes.normalized ? 1 : size;
    bool repeats = modes.address == ADDRESS_WRAP || modes.address == ADDRESS_MIRROR;
    Taps taps = {(int2)(0), (float2)(0), repeats ? isfinite(coordinate) : !isnan(coordinate)};
    if (!taps.is_defined)
        return taps;

    /* fmod() is exact, but in some libraries only while the quotient is far from overflowing. */
    if (!repeats)
        coordinate = clamp(coordinate, -length, 2 * length);
    else if (fabs(coordinate) * scale > NEAR)
        coordinate = fmod(fmod(coordinate, 0x1p64f * length), 2 * length);

    /* The product may round up into the next cell, which the sign of the exact remainder shows. */
    float shift = modes.linear ? 0.5f : 0;
    float cell = floor(coordinate * scale - shift);
    cell -= fma(coordinate, scale, -(cell + shift)) < 0 ? 1 : 0;
    taps.weight = modes.linear ? (float2)(fma(-coordinate, scale, cell + 1.5f),
                                          fma(coordinate, scale, -(cell + 0.5f)))
                               : (float2)(1, 0);

    int2 index = (int2)(address_cell((int)cell, size, modes.address),
                        address_cell((int)cell + 1, size, modes.address));
    taps.weight = select(taps.weight, (float2)(0), index < 0);
    taps.index = max(index, 0);
    return taps;
}

/* A texel without weight is not fetched, so that an infinite neighbour cannot spoil an exact hit. */
#define WEIGH(weight, texel) ((weight) != 0 ? (weight) * (texel) : (float4)(0))
#define BLEND(taps, AT)                                                                            \
    (WEIGH(taps.weight.s0, AT(taps.index.s0)) + WEIGH(taps.weight.s1, AT(taps.index.s1)))

void store(global float *out, size_t i, int channels, float4 color, bool is_defined)
{
    color = is_defined ? color : (float4)(NAN);
    if (channels == 4)
        vstore4(color, i, out);
    else if (channels == 2)
        vstore2(color.xy, i, out);
    else
        out[i] = color.x;
}

#define SAMPLE_PARAMETERS                                                                          \
    global const float *coordinates, global float *out, ulong count, int4 size, int channels,      \
        int address, int linear, int normalized

#define TEXEL_1D(column) read_imagef(image, column)

kernel void sample_1d(read_only image1d_t image, SAMPLE_PARAMETERS)
{
    size_t i = get_global_id(0);
    if (i >= count)
        return;
    Modes modes = {address, linear, normalized};
    Taps x = locate(coordinates[i], size.x, modes);
    store(out, i, channels, BLEND(x, TEXEL_1D), x.is_defined);
}

/* Mesa's compiler for llvmpipe leaves a function that has branches out of line, and then crashes if
 * one of its parameters is an image. */
#define TAKES_IMAGE __attribute__((always_inline))

#define TEXEL_2D(column) read_imagef(image, (int2)(column, row))
#define ROW_2D(row) row_2d(image, x, row)

TAKES_IMAGE float4 row_2d(read_only image2d_t image, Taps x, int row)
{
    return BLEND(x, TEXEL_2D);
}

kernel void sample_2d(read_only image2d_t image, SAMPLE_PARAMETERS)
{
    size_t i = get_global_id(0);
    if (i >= count)
        return;
    Modes modes = {address, linear, normalized};
    float2 point = vload2(i, coordinates);
    Taps x = locate(point.x, size.x, modes), y = locate(point.y, size.y, modes);
    store(out, i, channels, BLEND(y, ROW_2D), x.is_defined && y.is_defined);
}

#define TEXEL_3D(column) read_imagef(image, (int4)(column, row, plane, 0))
#define ROW_3D(row) row_3d(image, x, row, plane)
#define PLANE_3D(plane) plane_3d(image, x, y, plane)

TAKES_IMAGE float4 row_3d(read_only image3d_t image, Taps x, int row, int plane)
{
    return BLEND(x, TEXEL_3D);
}

TAKES_IMAGE float4 plane_3d(read_only image3d_t image, Taps x, Taps y, int plane)
{
    return BLEND(y, ROW_3D);
}

kernel void sample_3d(read_only image3d_t image, SAMPLE_PARAMETERS)
{
    size_t i = get_global_id(0);
    if (i >= count)
        return;
    Modes modes = {address, linear, normalized};
    float3 point = vload3(i, coordinates);
    Taps x = locate(point.x, size.x, modes), y = locate(point.y, size.y, modes),
         z = locate(point.z, size.z, modes);
    store(out, i, channels, BLEND(z, PLANE_3D),
          x.is_defined && y.is_defined && z.is_defined);
}
