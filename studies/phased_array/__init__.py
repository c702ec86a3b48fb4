"""Integer settings for a 16-element antenna array that keep sidelobes low when elements fail.

`antenna` turns codes into beams under the cases of `faults`, `model` poses four problems, `starts`
gives them textbook designs, `evidence` writes the codebook, and `final_test` alone reads `final/`.
"""
