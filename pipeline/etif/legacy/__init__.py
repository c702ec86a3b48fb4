"""Formats with a row per program: Galapagos's `trajectory.jsonl`, ETIF v0.1, OpenEvolve's trace.

Readers project what such a file recorded into v1.1 events and add nothing to it. Their documents
have `extensions.legacy_projection: true`.
"""

from evostudy.pipeline.etif.legacy._galapagos import read_galapagos_run
from evostudy.pipeline.etif.legacy._openevolve import read_openevolve_run
from evostudy.pipeline.etif.legacy._v01_reader import V01_VERSION, read_v01
from evostudy.pipeline.etif.legacy._v01_writer import write_v01

__all__ = ["V01_VERSION", "read_galapagos_run", "read_openevolve_run", "read_v01", "write_v01"]
