prompt:
  system_message: >-
    Approximate sin(x) on [-1.57, 1.57] with at most twelve additions, subtractions,
    multiplications and divisions. The score is the number of correct digits at the worst point.
evaluator:
  cascade_evaluation: false
