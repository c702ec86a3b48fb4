name: own_optimizer
seeds: 5
budget: {evaluations_per_dimension: 1000}
problems:
  bbob: {kind: bbob, function: [1, 8, 10, 15], instance: 1-2, dimension: 5}
arms:
  mine: {method: "my_search.py:MySearch"}
  cmaes: {method: cmaes}
analysis:
  comparisons: [[mine, cmaes]]
