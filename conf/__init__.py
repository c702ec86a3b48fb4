"""Hydra config groups and the packaged studies."""
