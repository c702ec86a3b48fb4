seeds: 1
budget: {evaluations: 6}
