"""Bagged trees: each sees a sample of the rows and of the features, and casts one vote."""

import math
from typing import NamedTuple

import numpy as np
import sklearn
from sklearn.tree import DecisionTreeClassifier

from evostudy.native.compiling import Floats

from .dataset import FEATURES, Rows

_NODE_BYTES = 80
"""What scikit-learn stores for a node and its two class weights."""


class Configuration(NamedTuple):
    trees: int
    depth: int
    leaf_size: int
    split_size: int
    row_fraction: float
    feature_fraction: float
    positive_weight: float
    criterion: str

    @classmethod
    def decode(cls, x: Floats, most_trees: int) -> "Configuration":
        """From the unit cube. Counts and the weight are spread evenly in their logarithm."""
        trees, depth, leaf, split, rows, features, weight, criterion = map(float, x)
        return cls(
            trees=round(8 * (most_trees / 8) ** trees),
            depth=min(2 + int(23 * depth), 24),
            leaf_size=round(64**leaf),
            split_size=round(2 * 32**split),
            row_fraction=0.4 + 0.6 * rows,
            feature_fraction=0.25 + 0.75 * features,
            positive_weight=0.5 * 8**weight,
            criterion="gini" if criterion < 0.5 else "entropy",
        )

    def most_nodes(self, rows: int) -> int:
        """An upper bound that needs no fit."""
        leaves = min(1 << self.depth, max(math.ceil(self.row_fraction * rows) // self.leaf_size, 1))
        return self.trees * (2 * leaves - 1)


class Prediction(NamedTuple):
    probabilities: Floats
    model_bytes: float
    inference_work: float
    """The comparisons that the forest makes for an average row."""


def fit_and_predict(
    configuration: Configuration, fitted: Rows, asked: Rows, seed: int
) -> Prediction:
    """One model fit."""
    rng, random_state = np.random.default_rng(seed), np.random.RandomState(seed)
    count, labels = len(fitted.labels), fitted.labels
    class_weights = np.where(labels, configuration.positive_weight, 1.0)
    votes, nodes, comparisons = np.zeros(len(asked.labels)), 0, 0.0
    # On small data, scikit-learn's checks of what we know to be right would cost more than a fit.
    with sklearn.config_context(skip_parameter_validation=True, assume_finite=True):
        for _ in range(configuration.trees):
            columns = rng.permutation(FEATURES)[: round(configuration.feature_fraction * FEATURES)]
            drawn = rng.integers(count, size=math.ceil(configuration.row_fraction * count))
            weights = np.bincount(drawn, minlength=count) * class_weights
            classifier = DecisionTreeClassifier(
                criterion=configuration.criterion,
                max_depth=configuration.depth,
                min_samples_leaf=configuration.leaf_size,
                min_samples_split=configuration.split_size,
                random_state=random_state,
            )
            tree = classifier.fit(fitted.features[:, columns], labels, weights, False).tree_
            leaves = tree.apply(asked.features[:, columns])
            votes += classifier.classes_[tree.value[leaves, 0].argmax(axis=1)]
            nodes += tree.node_count
            comparisons += tree.compute_node_depths()[leaves].mean() - 1
    return Prediction(votes / configuration.trees, _NODE_BYTES * nodes, comparisons)
