defaults:
  - _self_
  - budget: smoke

name: route_search
description: >-
  Three proposers look for GTOC1 gravity-assist routes, scored by an impulsive proxy and refined with
  low thrust; the agent arm is the mutator, which is no language model, until you give it one.
problems:
  gtoc1:
    kind: structure
    model: routes.py:Routes
    requires: [pykep]
    diversity: {bootstrap: 6, variants_per_family: 2, minimum_edit_distance: 3, protected_top: 5}
    l0:
      optimizers:
        - {method: de, share: 4}
        - {method: cmaes, sigma: 0.01}
    l1: {threshold: 1.0e-7, every: 8, control_rate: 0.2}
    extras: evidence.py:extras
    final: final_test.py:fly_again
arms:
  # For a language model: model: {kind: openai, name: my-model, base_url: "http://127.0.0.1:8000/v1"}
  agent: {method: structure_agent, model: {kind: mutator}}
  random: {method: structure_random}
  evolutionary: {method: structure_evolution}
final_test: auto
