# @package problems.rosenbrock
kind: rosenbrock
dimension: 10
