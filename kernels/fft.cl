/* One pass of a Fourier transform; see fft_pass.h. Built with -DT=c64 or -DT=c128.
 *
 * A line is transformed in stages, one for each radix, again by Stockham's algorithm. With `span`
 * the product of the earlier radices and `count` = length / radix, butterfly j takes the points
 * j + r * count, and leaves its bins `span` apart from (j - j % span) * radix + j % span on. */
#include "fft_access.clh"

#define RADIX_OF(radices) ((uint)((radices) & 15) + 1)

#define PARAMETERS                                                                                 \
    global PART(T) *out, global const PART(T) *in, global const PART(T) *filter, ulong16 packed,   \
        PASTE(PART(T), 4) factors
#define JOB                                                                                        \
    {{packed.s0, packed.s1, packed.s2, packed.s3, packed.s4, packed.s5, packed.s6, packed.s7,      \
      packed.s8, packed.s9, packed.sa, packed.sb}, out, in, filter, factors.z, factors.xy}

#if IS_SERIAL
/* A CPU compiles slowly, so one program serves every length and mode. */

INLINE void run_stage(Point *restrict to, const Point *restrict from, uint length, uint span,
                      uint radix)
{
    uint count = length / radix;
    for (uint phase = 0; phase < span; phase++) {
        Point powers[RADIX_MAX], v[RADIX_MAX];
        find_powers(powers, radix, phase, span * radix);
        for (uint j = phase; j < count; j += span) {
            v[0] = from[j];
            UNROLLED for (uint r = 1; r < radix; r++)
                v[r] = phase ? times(from[j + r * count], powers[r]) : from[j + r * count];
            transform(v, radix);
            UNROLLED for (uint r = 0; r < radix; r++)
                to[(j - phase) * radix + phase + r * span] = v[r];
        }
    }
}

KERNEL void fft(PARAMETERS, SLICE)
{
    Job job = JOB;
    uint length = job.pass.length;
    Point copies[2][FFT_SERIAL_LENGTH_MAX + 1];
    EACH_TASK (task, divide_up(job.pass.lines, FFT_SERIAL_LINES)) {
        Point *points = copies[0], *spare = copies[1];
        Line line;
        find_line(&line, &job, task * FFT_SERIAL_LINES + (Offset)(0, 1, 2, 3, 4, 5, 6, 7));
        for (uint r = 0; r < length; r++)
            points[r] = load(&job, &line, r);

        bool is_halfway = job.pass.mode & FFT_CONVOLVES;
        uint span = 1;
        for (ulong radices = job.pass.radices; radices;) {
#define CASE(radix) case radix: run_stage(spare, points, length, span, radix); break;
            switch (RADIX_OF(radices)) {
                CASE(2) CASE(3) CASE(4) CASE(8)
            default:
                run_stage(spare, points, length, span, RADIX_OF(radices) | 1);
            }
            span *= RADIX_OF(radices);
            Point *written = spare;
            spare = points;
            points = written;
            radices >>= 4;
            if (!radices && is_halfway) {
                for (uint r = 0; r < length; r++)
                    points[r] = filtered(&job, &line, r, points[r]);
                is_halfway = false;
                span = 1;
                radices = job.pass.radices;
            }
        }

        bool unpacks = job.pass.mode & FFT_STORES_UNPACKED;
        points[length] = points[0];
        for (uint k = 0; unpacks && 2 * k <= length; k++)
            unpack(points + k, points + length - k, (Place)k, length);
        for (uint r = 0; r < length + unpacks; r++)
            store(&job, &line, r, points[r]);
    }
}
#else
/* A GPU's program is built for one MODE, LENGTH and list of RADICES. A group takes LINES lines, and
 * ITEMS work-items share each. Points go from global memory straight into the first stage's
 * registers, between stages through local memory, and from the last stage straight out. */
#define LINES (GROUP / ITEMS)
/* A gap after every 16 points and an odd pitch spread strided accesses over the memory banks. */
#define PADDED(index) ((index) + (index) / 16)
#define PITCH (PADDED(LENGTH) | 1)
#define HELD_MAX (LENGTH / ITEMS + 2 * RADIX_MAX)

/* Neighbouring items take neighbouring elements: of one line if its points are adjacent, otherwise
 * of neighbouring lines. */
#define LOADS_ALONG ((MODE & FFT_IS_DENSE) && (MODE & FFT_IS_WHOLE))
#define STORES_ALONG ((MODE & FFT_IS_DENSE) && (MODE & (FFT_IS_FIRST | FFT_CONVOLVES)))
#define ROUNDS (MODE & FFT_CONVOLVES ? 2 : 1)

/* Where it is exact, the constant part is padded apart, and so becomes part of the instruction. */
INLINE uint slot(uint variable, uint fixed)
{
    return fixed % 16 ? PADDED(variable + fixed) : PADDED(variable) + PADDED(fixed);
}

/* `radices` has this stage's and the later ones of its round. */
INLINE void run_stage(const Job *job, local Point *tile, ulong first_line, uint round, uint span,
                      ulong radices)
{
    uint radix = RADIX_OF(radices), count = LENGTH / radix, turns = (count + ITEMS - 1) / ITEMS;
    bool is_first = round == 0 && span == 1, is_last = round + 1 == ROUNDS && radices < 16;
    bool filters = !is_last && radices < 16, unpacks = MODE & FFT_STORES_UNPACKED;
    bool is_along = is_last && !is_first ? STORES_ALONG : LOADS_ALONG;
    uint me = get_local_id(0);
    uint row = is_along ? me / ITEMS : me % LINES, item = is_along ? me % ITEMS : me / LINES;
    local Point *points = tile + row * PITCH;
    Line line;
    find_line(&line, job, first_line + row);
    bool exists = first_line + row < job->pass.lines;

#define EACH_BUTTERFLY                                                                             \
    UNROLLED for (uint turn = 0; turn < turns; turn++)                                             \
        if (count % ITEMS == 0 || item + turn * ITEMS < count)
    Point held[HELD_MAX];
    EACH_BUTTERFLY {
        UNROLLED for (uint r = 0; r < radix; r++)
            held[turn * radix + r] = is_first ? load(job, &line, item + turn * ITEMS + r * count)
                                              : points[slot(item, turn * ITEMS + r * count)];
    }
    if (!is_first && (!is_last || unpacks))
        barrier(CLK_LOCAL_MEM_FENCE);
    EACH_BUTTERFLY {
        uint j = item + turn * ITEMS, phase = j % span, start = (j - phase) * radix + phase;
        Point *v = held + turn * radix, powers[RADIX_MAX];
        if (span > 1) {
            find_powers(powers, radix, phase, span * radix);
            UNROLLED for (uint r = 1; r < radix; r++)
                v[r] = times(v[r], powers[r]);
        }
        transform(v, radix);
        UNROLLED for (uint r = 0; r < radix; r++) {
            if (filters)
                v[r] = filtered(job, &line, start + r * span, v[r]);
            if (!is_last || unpacks)
                points[slot(start, r * span)] = v[r];
            else if (exists)
                store(job, &line, start + r * span, v[r]);
        }
    }
    /* The global fence is for a pass that works in place. */
    if (!is_last || unpacks)
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (!is_last || !unpacks || !exists)
        return;

    UNROLLED for (uint turn = 0; turn <= LENGTH / 2 / ITEMS; turn++) {
        uint k = item + turn * ITEMS;
        if (2 * k > LENGTH)
            break;
        Point point = points[PADDED(k)], partner = points[k ? PADDED(LENGTH - k) : 0];
        unpack(&point, &partner, k, LENGTH);
        store(job, &line, k, point);
        if (2 * k < LENGTH)
            store(job, &line, LENGTH - k, partner);
    }
}

#define SPAN_1 RADIX_OF(RADICES)
#define SPAN_2 (SPAN_1 * RADIX_OF(RADICES >> 4))
#define SPAN_3 (SPAN_2 * RADIX_OF(RADICES >> 8))
#define SPAN_4 (SPAN_3 * RADIX_OF(RADICES >> 12))
#define SPAN_5 (SPAN_4 * RADIX_OF(RADICES >> 16))
#define SPAN_6 (SPAN_5 * RADIX_OF(RADICES >> 20))
#define LATER_STAGE(s)                                                                             \
    if (RADICES >> 4 * s)                                                                          \
        run_stage(job, tile, first_line, round, SPAN_##s, RADICES >> 4 * s);

/* No length that fits local memory has more stages than 3^7. */
INLINE void run_round(const Job *job, local Point *tile, ulong first_line, uint round)
{
    run_stage(job, tile, first_line, round, 1, RADICES);
    LATER_STAGE(1) LATER_STAGE(2) LATER_STAGE(3) LATER_STAGE(4) LATER_STAGE(5) LATER_STAGE(6)
}

KERNEL void fft(PARAMETERS, ulong first_group)
{
    local Point tile[LINES * PITCH];
    ulong first_line = (first_group + get_group_id(0)) * LINES;
    Job job = JOB;
    job.pass.mode = MODE;
    job.pass.length = LENGTH;
    if (MODE & FFT_IS_DENSE)
        job.pass.inner = 1;
    if (MODE & FFT_IS_FIRST)
        job.pass.span = 1;
    if (MODE & FFT_IS_WHOLE)
        job.pass.total = LENGTH;
    run_round(&job, tile, first_line, 0);
    if (ROUNDS == 2)
        run_round(&job, tile, first_line, 1);
}
#endif
