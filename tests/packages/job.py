"""The installed Python client, on the built-in kernels and on both libraries."""
import clmux
import numpy as np

gpu = clmux.connect()
values = np.arange(16, dtype=np.float32).reshape(4, 4)
x = gpu.asarray(values)
np.testing.assert_array_equal((x * x + 1).numpy(), values * values + 1)
np.testing.assert_array_equal((x @ x).numpy(), values @ values)
np.testing.assert_allclose(clmux.fft.fft(x.astype("complex64")).numpy(), np.fft.fft(values),
                           atol=1e-4)
print(f"{clmux.__file__} computed on {gpu.device['name']}")
