/* The process that owns one OpenCL context and serves one user's clients on it. */
#pragma once

/* Takes its orders from CONTROL_FD. */
_Noreturn void worker_main(void);
