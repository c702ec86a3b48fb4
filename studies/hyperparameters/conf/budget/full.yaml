# @package _global_
# Days of processor time: an evaluation fits five forests. Give the arms `workers`.
seeds: [42, 43, 44]
budget: {evaluations: 512}
arms:
  map_elites: {budget: {evaluations: 16384}}
