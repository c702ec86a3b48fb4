"""A trebuchet that should hit a target with little energy and a light load on its pivot."""
