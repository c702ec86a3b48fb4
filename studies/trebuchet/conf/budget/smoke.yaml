# @package _global_
seeds: [42, 43]
budget: {evaluations: 2000}
arms:
  mode: {population: 64}
  map_elites: {population: 64}
