# @package _global_
# The published protocol: for each of 100 routes, 32 retries of 20,000 to 200,000 evaluations.
seeds: [42]
budget: {evaluations: 352000000}
problems:
  gtoc1:
    candidates: 100
    l0: {retries: 32, growth: 10}
    l1: {evaluations: 3000}
