"""Simulators that are too heavy to compile in every worker, and so are kept on disk."""
