#include <clmux.h>

int main()
{
    clmux_options options = CLMUX_OPTIONS_INIT;
    clmux_connection *gpu;
    bool ok = clmux_connect(&options, &gpu) == CLMUX_OK && clmux_arg_float(0.5).as.f64 == 0.5;
    clmux_disconnect(gpu);
    return ok ? 0 : 1;
}
