"""A study: from a YAML file and overrides to checked, typed objects and a list of cells."""

from evostudy.pipeline.study._catalogue import METHODS, PROBLEMS, located
from evostudy.pipeline.study._file import Execution, Mode, Schedule, StudyFile
from evostudy.pipeline.study._finding import find_study, packaged_studies, studies_in
from evostudy.pipeline.study._loading import load_study
from evostudy.pipeline.study._schema import describe_fields, study_schema
from evostudy.pipeline.study._study import Arm, Cell, Study, StudyProblem, digest_of

__all__ = [
    "METHODS",
    "PROBLEMS",
    "Arm",
    "Cell",
    "Execution",
    "Mode",
    "Schedule",
    "Study",
    "StudyFile",
    "StudyProblem",
    "describe_fields",
    "digest_of",
    "find_study",
    "load_study",
    "located",
    "packaged_studies",
    "studies_in",
    "study_schema",
]
