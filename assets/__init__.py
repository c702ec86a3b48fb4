"""Dagster wiring: each study becomes assets, checks, two jobs and perhaps a schedule.

`definitions` is what `workspace.yaml` loads; `in_process` runs the same jobs for the command line.
"""
