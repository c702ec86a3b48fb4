evaluations: 20000
wall_seconds: 600
