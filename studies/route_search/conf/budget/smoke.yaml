# @package _global_
seeds: [42]
budget: {evaluations: 80000}
problems:
  gtoc1:
    candidates: 8
    diversity: {bootstrap: 3}
    l1: {evaluations: 150}
    final: final_test.py:fly_roughly
