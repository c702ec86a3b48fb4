"""A neural controller that swings a pole up on a cart, and holds it there.

`model` scores a policy with the compiled simulator, `plant` is the same physics for any controller,
`evidence` adds each run's tables and figures, and `final_test` alone reads `final/`.
"""
