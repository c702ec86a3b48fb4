"""Runs what the README, the docs and the examples show.

A block whose first line is a comment with a file's name is written to that file. Shell and Python
blocks then run in order, in one folder for each page. A block that cannot run here, such as one that
installs, takes hours or needs a cluster, is marked `console` or `py`; its evostudy commands must
still parse, and their studies load. YAML must fit the study file's schema.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
from omegaconf import OmegaConf

from benchmarks.model_server import ModelServer
from evostudy.cli._arguments import parse_arguments
from evostudy.pipeline.study import load_study, study_schema
from tests.studies import write_files

CHECKOUT = Path(__file__).parents[2]
PAGES = sorted(
    [*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/**/*.md"), *CHECKOUT.glob("examples/**/*.md")]
)
SCHEMA = study_schema()
FILE_NAME = re.compile(r"# ([\w/]+\.(?:py|yaml))\n")


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)


def name_of(page):
    return str(page.relative_to(CHECKOUT))


def has_commands(page):
    return any(language in ("sh", "python") for language, _ in blocks(page))


def commands_that_are_only_shown():
    for page in PAGES:
        shown = "".join(text for language, text in blocks(page) if language == "console")
        for line in shown.replace("\\\n", " ").splitlines():
            if line.startswith("evostudy "):
                yield shlex.split(line, comments=True)[1:]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_resolve_and_samples_fit(page):
    prose = re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in headings
            ]
    for language, text in blocks(page):
        if language in ("py", "python"):
            compile(text, page, "exec")
        sample = OmegaConf.to_container(OmegaConf.create(text)) if language == "yaml" else {}
        if sample.keys() & {"arms", "problems", "budget", "analysis", "storage", "schedule"}:
            jsonschema.validate(sample, SCHEMA)


def test_the_index_names_every_page():
    index = CHECKOUT / "docs/README.md"
    linked = re.findall(r"\]\(([^)#]+)", index.read_text())
    pages = {*CHECKOUT.glob("docs/**/*.md"), *CHECKOUT.glob("examples/*/")} - {index}
    unlisted = pages - {(index.parent / path).resolve() for path in linked}
    assert unlisted <= {CHECKOUT / "examples/README.md"}


@pytest.mark.system
@pytest.mark.parametrize("words", list(commands_that_are_only_shown()), ids=" ".join)
def test_a_command_that_cannot_run_here_is_accepted(words):
    arguments = parse_arguments(words)
    if "study" in arguments:
        load_study(arguments.study, arguments.overrides)


@pytest.mark.system
@pytest.mark.parametrize("page", list(filter(has_commands, PAGES)), ids=name_of)
def test_the_commands_run(page, tmp_path, moto_endpoint):
    import s3fs

    if "examples" in page.relative_to(CHECKOUT).parts:
        shutil.copytree(page.parent, tmp_path, dirs_exist_ok=True)
    s3fs.S3FileSystem(endpoint_url=moto_endpoint).makedirs("documented", exist_ok=True)
    with ModelServer(better_sine) as model:
        environment = os.environ | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "AWS_ENDPOINT_URL": moto_endpoint,
            "EVOSTUDY_BUCKET": "documented",
            "MODEL_NAME": "scripted",
            "MODEL_URL": model.base_url,
            "MODEL_KEY": "dummy-key",
        }
        for language, text in blocks(page):
            if named := FILE_NAME.match(text):
                write_files(tmp_path, {named[1]: text})
                text = (
                    f"import runpy; runpy.run_path({named[1]!r})" if language == "python" else None
                )
            if text and (
                program := {"sh": ["bash", "-ec"], "python": [sys.executable, "-c"]}.get(language)
            ):
                done = subprocess.run(
                    [*program, text], cwd=tmp_path, env=environment, capture_output=True, text=True
                )
                if extra := re.search(r"pip install 'evostudy\[(trees|routes)", done.stderr):
                    pytest.skip(f"needs the extra {extra[1]}")
                assert done.returncode == 0, f"{text}\n{done.stdout}\n{done.stderr}"


def better_sine(request):
    weight = 0.14 + len(str(request)) % 997 / 1e5
    return f"```python\n# EVOLVE-BLOCK-START\ndef sine(x):\n    return x - {weight} * x * x * x\n\n\n# EVOLVE-BLOCK-END\n```"
