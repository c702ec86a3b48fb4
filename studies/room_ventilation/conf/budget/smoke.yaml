# @package _global_
seeds: [42, 43]
budget: {evaluations: 320}
arms:
  mode: {population: 32}
  map_elites: {population: 32}
