import numpy as np


class MySearch:
    """A (1 + λ) evolution strategy whose step grows after a success and shrinks otherwise."""

    def __init__(self, lower, upper, seed, children=16):
        self.generator = np.random.default_rng(seed)
        self.lower, self.upper, self.children = lower, upper, children
        self.parent, self.parent_cost = self.generator.uniform(lower, upper), np.inf
        self.step = 0.2 * (upper - lower)

    def ask(self):
        noise = self.generator.normal(size=(self.children, len(self.parent)))
        return np.clip(self.parent + self.step * noise, self.lower, self.upper)

    def tell(self, points, costs):
        best = np.argmin(costs)
        improved = costs[best] < self.parent_cost
        if improved:
            self.parent, self.parent_cost = points[best], costs[best]
        self.step *= 1.2 if improved else 0.6
