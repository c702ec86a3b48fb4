"""Tuning bagged decision trees, with every model fit counted. It needs `evostudy[trees]`.

`dataset` draws the rows, `forest` fits them, `metrics` scores predictions, `model` is the protocol
of tuning and selection, `evidence` describes the winner, and `final_test` alone reads `final/`.
"""
