name: reactor
seeds: 4
budget: {evaluations: 60}
problems:
  yield:
    kind: function
    objective: model.py:one_try
    validation: model.py:repeated
    shortlist: 4
    final: model.py:held_out
    decisions: [kelvin, bar]
    lower: [300, 1]
    upper: [500, 10]
arms:
  cmaes: {method: cmaes}
  lhs: {method: lhs}
