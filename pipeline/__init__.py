"""The product: studies, problems, methods, their execution and their evidence."""
