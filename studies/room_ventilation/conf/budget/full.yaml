# @package _global_
# The published protocol: 157 batches of 128.
seeds: [42, 43, 44]
budget: {evaluations: 20096}
