evaluations: 100000
wall_seconds: 86400
