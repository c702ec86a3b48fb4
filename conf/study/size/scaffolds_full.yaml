seeds: 10
budget: {evaluations: 1000}
