"""Compare optimizers and evolutionary scaffolds, with evidence that others can recheck."""
