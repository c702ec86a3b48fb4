# EVOLVE-BLOCK-START
def sine(x):
    return 1.0 * x - 0.1 * x * x * x


# EVOLVE-BLOCK-END
