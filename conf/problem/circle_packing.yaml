# @package problems.circle_packing
kind: circle_packing
