# yaml-language-server: $schema=study.schema.json
name: my_study
seeds: 10
budget: {evaluations: 5000, wall_seconds: 600}   # for each run

problems:
  curve_fit:
    kind: function
    objective: model.py:training_error
    validation: model.py:validation_error   # picks each run's winner
    final: model.py:test_error              # read once, by `evostudy finalize`
    lower: [0, 0, 0, -3.2]
    upper: [5, 2, 10, 3.2]
  rosenbrock: {kind: rosenbrock, dimension: 5}

arms:   # `evostudy list` shows every method
  de: {method: de}
  cmaes: {method: cmaes}
  random: {method: random}
