# Enough to see that a study runs.
evaluations: 2000
wall_seconds: 600
