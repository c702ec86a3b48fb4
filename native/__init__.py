"""Numba kernels: arrays in, arrays out, with no files and no settings.

`compiling` has the decorators, `draws` the random numbers and `lanes` the vector arithmetic that
kernels are written with. `meter` stands between every optimizer and its problem, and
`costs` orders points. `optimizers` holds the searches; `functions`, `trade_offs` and `simulators`
are problems.
"""
