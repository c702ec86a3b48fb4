"""Evidence: the frozen plan, the final test and the bundle."""
