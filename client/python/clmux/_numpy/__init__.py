"""NumPy's own functions on device arrays.

`dispatch` and `ufuncs` answer NumPy when it is given one. The other modules hold the functions that
NumPy has beyond the array API standard, each composed of the package's other functions."""
