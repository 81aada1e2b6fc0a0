/* The elementwise operations. NAME in elementwise.def is real_NAME here, and complex_NAME if it
 * takes complex numbers. T is a real dtype. */
#include "prelude.clh"

typedef VALUE(T) Real;

#define UNARY(name, value) static inline Real real_##name(Real x) { return value; }
#define BINARY(name, value) static inline Real real_##name(Real a, Real b) { return value; }

/* Signed overflow is undefined, and small unsigned types are promoted to signed. */
#if IS_FLOAT(T)
#define WRAPPING(x) (x)
#elif BYTES(T) == 8
#define WRAPPING(x) ((ulong)(x))
#else
#define WRAPPING(x) ((uint)(x))
#endif

BINARY(add, WRAPPING(a) + WRAPPING(b))
BINARY(sub, WRAPPING(a) - WRAPPING(b))
BINARY(mul, WRAPPING(a) * WRAPPING(b))
/* Unlike fmin and fmax, these pass a NaN on. */
BINARY(minimum, a < b || a != a ? a : b)
BINARY(maximum, a > b || a != a ? a : b)
BINARY(eq, a == b)
BINARY(ne, a != b)
BINARY(lt, a < b)
BINARY(le, a <= b)
BINARY(gt, a > b)
BINARY(ge, a >= b)
UNARY(neg, -WRAPPING(x))
UNARY(relu, real_maximum(x, 0))
UNARY(conj, x)
UNARY(real, x)
UNARY(imag, 0)

static inline Real real_axpy(Real a, Real x, Real y)
{
    return real_add(real_mul(a, x), y);
}

static inline Real real_where(bool condition, Real a, Real b)
{
    return condition ? a : b;
}

#if IS_INTEGER(T)

UNARY(abs, x < 0 ? real_neg(x) : x)

/* A negative power is the true one rounded towards zero. */
static inline Real real_pow(Real base, Real exponent)
{
    if (exponent < 0)
        return base == 1 || base == -1 ? (exponent & 1 ? base : 1) : 0;
    Real power = 1;
    for (; exponent; exponent >>= 1, base = real_mul(base, base))
        if (exponent & 1)
            power = real_mul(power, base);
    return power;
}

#else

BINARY(div, a / b)
BINARY(pow, b == 2 ? a * a : pow(a, b))
UNARY(abs, fabs(x))
UNARY(sqrt, sqrt(x))
UNARY(exp, exp(x))
UNARY(log, log(x))
UNARY(sin, sin(x))
UNARY(cos, cos(x))
UNARY(tanh, tanh(x))

/* exp(-x) would overflow while the result is still above zero. */
static inline Real real_sigmoid(Real x)
{
    Real small = exp(-fabs(x));
    return (x < 0 ? small : 1) / (1 + small);
}

#if IS_DOUBLE(T)
typedef double2 Complex;
#define LARGEST DBL_MAX
#define SMALLEST DBL_MIN
#define LOG_OF_LARGEST 709
#define LOG_OF_2 M_LN2
#else
typedef float2 Complex;
#define LARGEST FLT_MAX
#define SMALLEST FLT_MIN
#define LOG_OF_LARGEST 88
#define LOG_OF_2 M_LN2_F
#endif

static inline Complex real_complex(Real re, Real im)
{
    return (Complex)(re, im);
}

#define COMPLEX_UNARY(type, name, value)                                                           \
    static inline type complex_##name(Complex z) { return value; }
#define COMPLEX_BINARY(type, name, value)                                                          \
    static inline type complex_##name(Complex a, Complex b) { return value; }

COMPLEX_BINARY(Complex, add, a + b)
COMPLEX_BINARY(Complex, sub, a - b)
COMPLEX_BINARY(Complex, mul, real_complex(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x))
COMPLEX_BINARY(Real, eq, a.x == b.x && a.y == b.y)
COMPLEX_BINARY(Real, ne, a.x != b.x || a.y != b.y)
COMPLEX_UNARY(Complex, neg, -z)
COMPLEX_UNARY(Complex, conj, real_complex(z.x, -z.y))
COMPLEX_UNARY(Real, real, z.x)
COMPLEX_UNARY(Real, imag, z.y)
COMPLEX_UNARY(Real, abs, hypot(z.x, z.y))

static inline Complex complex_axpy(Complex a, Complex x, Complex y)
{
    return complex_mul(a, x) + y;
}

static inline Complex complex_where(bool condition, Complex a, Complex b)
{
    return condition ? a : b;
}

/* Smith's method, which never squares the divisor. */
static inline Complex complex_div(Complex a, Complex b)
{
    if (b.x == 0 && b.y == 0)
        return a / fabs(b);
    if (fabs(b.x) >= fabs(b.y)) {
        Real ratio = b.y / b.x;
        return real_complex(a.x + a.y * ratio, a.y - a.x * ratio) * (1 / (b.x + b.y * ratio));
    }
    Real ratio = b.x / b.y;
    return real_complex(a.x * ratio + a.y, a.y * ratio - a.x) * (1 / (b.y + b.x * ratio));
}

/* An even power of two that takes z away from overflow and from the subnormals. */
static inline int safe_exponent(Complex z)
{
    Real size = fmax(fabs(z.x), fabs(z.y));
    return size > LARGEST / 4 ? -2 : size < 4 * SMALLEST ? 56 : 0;
}

static inline Complex complex_sqrt(Complex z)
{
    if (isinf(z.y))
        return real_complex(INFINITY, z.y);
    if (z.x == 0 && z.y == 0)
        return real_complex(0, z.y);
    int exponent = safe_exponent(z);
    Complex scaled = z * ldexp((Real)1, exponent);
    Real large = sqrt((fabs(scaled.x) + complex_abs(scaled)) / 2) * ldexp((Real)1, -exponent / 2);
    Real small = fabs(z.y) / (2 * large);
    return z.x >= 0 ? real_complex(large, copysign(small, z.y))
                    : real_complex(small, copysign(large, z.y));
}

static inline Complex complex_log(Complex z)
{
    int exponent = safe_exponent(z);
    Real size = complex_abs(z * ldexp((Real)1, exponent)), angle = atan2(z.y, z.x);
    if (exponent || !(size > 0.75f && size < 1.5f))
        return real_complex(log(size) - exponent * LOG_OF_2, angle);
    /* Near the unit circle, the rounding of `size` would be most of its logarithm. */
    Real large = fmax(fabs(z.x), fabs(z.y)), small = fmin(fabs(z.x), fabs(z.y));
    return real_complex(log1p((large - 1) * (large + 1) + small * small) / 2, angle);
}

/* A product in which zero wins over infinity and NaN. */
static inline Real times(Real a, Real b)
{
    return a == 0 || b == 0 ? copysign((Real)0, a) * copysign((Real)1, b) : a * b;
}

/* z * exp(x), which may be finite though exp(x) is not. */
static inline Complex times_exp(Complex z, Real x)
{
    bool is_split = x > LOG_OF_LARGEST;
    Real factor = exp(is_split ? x / 2 : x), rest = is_split ? factor : 1;
    return real_complex(times(times(z.x, factor), rest), times(times(z.y, factor), rest));
}

static inline Complex complex_exp(Complex z)
{
    if (!isfinite(z.y))
        return z.x == -INFINITY ? real_complex(0, 0) : real_complex(isinf(z.x) ? z.x : NAN, NAN);
    return times_exp(real_complex(cos(z.y), sin(z.y)), z.x);
}

/* (a * cosh(x), b * sinh(x)) */
static inline Complex times_cosh_sinh(Real a, Real b, Real x)
{
    if (fabs(x) > LOG_OF_LARGEST)
        return times_exp(real_complex(a, x < 0 ? -b : b) / 2, fabs(x));
    return real_complex(times(a, cosh(x)), times(b, sinh(x)));
}

COMPLEX_UNARY(Complex, sin, times_cosh_sinh(sin(z.x), cos(z.x), z.y))
COMPLEX_UNARY(Complex, cos, times_cosh_sinh(cos(z.x), -sin(z.x), z.y))

/* Kahan's formula. */
static inline Complex complex_tanh(Complex z)
{
    if (fabs(z.x) > 22)
        return real_complex(copysign((Real)1, z.x),
                            times(4 * sin(z.y) * cos(z.y), exp(-2 * fabs(z.x))));
    Real t = tan(z.y), secant2 = 1 + t * t, s = sinh(z.x), divisor = 1 + secant2 * s * s;
    return real_complex(secant2 * sqrt(1 + s * s) * s / divisor, t == 0 ? t : t / divisor);
}

/* Small whole powers are products, as in NumPy, so that (1 + i)^2 is exactly 2i. */
static inline Complex complex_pow(Complex a, Complex b)
{
    Complex one = real_complex(1, 0);
    if (b.x == 0 && b.y == 0)
        return one;
    if (a.x == 0 && a.y == 0)
        return b.x > 0 ? real_complex(0, 0) : real_complex(NAN, NAN);
    if (b.y != 0 || !(fabs(b.x) < 100) || b.x != trunc(b.x))
        return complex_exp(complex_mul(b, complex_log(a)));
    int n = (int)fabs(b.x);
    for (; n % 2 == 0; n /= 2)
        a = complex_mul(a, a);
    Complex power = a;
    while (n /= 2) {
        a = complex_mul(a, a);
        if (n % 2)
            power = complex_mul(power, a);
    }
    return b.x < 0 ? complex_div(one, power) : power;
}

#endif

#include "formula.clh"
