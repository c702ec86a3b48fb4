name: own_figure
seeds: 6
budget: {evaluations: 5000}
problems:
  rosenbrock: {kind: rosenbrock, dimension: 5}
arms:
  de: {method: de}
  cmaes: {method: cmaes}
