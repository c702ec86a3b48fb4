# @package _global_
seeds: [42, 43, 44, 45, 46]
budget: {evaluations: 8000}
arms:
  mode: {budget: {evaluations: 8192}}
  map_elites: {budget: {evaluations: 12024}}
