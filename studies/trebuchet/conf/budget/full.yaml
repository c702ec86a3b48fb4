# @package _global_
# The published protocol: 24 retries of 20,000 evaluations, or 782 batches of 256.
seeds: [42, 43, 44]
budget: {evaluations: 200192}
arms:
  biteopt: {retries: 24, budget: {evaluations: 480000}}
  de: {retries: 24, budget: {evaluations: 480000}}
