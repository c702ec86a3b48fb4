"""The study's forest from scikit-learn's own bagging."""

import numpy as np
from sklearn.ensemble import BaggingClassifier
from sklearn.tree import DecisionTreeClassifier


def votes(configuration, fitted, asked, seed):
    tree = DecisionTreeClassifier(
        criterion=configuration.criterion,
        max_depth=configuration.depth,
        min_samples_leaf=configuration.leaf_size,
        min_samples_split=configuration.split_size,
        class_weight={0: 1, 1: configuration.positive_weight},
    )
    fractions = {
        "max_samples": configuration.row_fraction,
        "max_features": configuration.feature_fraction,
    }
    forest = BaggingClassifier(tree, configuration.trees, random_state=seed, **fractions).fit(
        *fitted
    )
    members = zip(forest.estimators_, forest.estimators_features_, strict=True)
    return np.mean(
        [member.predict(asked.features[:, columns]) for member, columns in members], axis=0
    )
