name: reactor
seeds: 4
budget: {evaluations: 60, wall_seconds: 600}
problems:
  yield:
    kind: function
    objective: model.py:one_try
    validation: model.py:repeated
    shortlist: 4
    final: model.py:held_out
    data: [reactor.sh]
    lower: [300, 1]    # temperature in K, pressure in bar
    upper: [500, 10]
arms:
  cmaes: {method: cmaes}
  lhs: {method: lhs}
