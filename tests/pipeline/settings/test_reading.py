import json
import re

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from evostudy.pipeline.redaction import is_secret_override
from evostudy.pipeline.settings import Refusal, parse_settings
from evostudy.pipeline.settings.yaml_files import read_yaml, skim_yaml
from evostudy.pipeline.storage import without_credentials
from evostudy.pipeline.study import StudyFile

NOWHERE, EVERYWHERE = re.compile("(?!)"), re.compile(".*")
TEXT = st.text("abé :#-\n'\"", max_size=5)
DATA = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=8,
)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("yaml") / "file.yaml"


@given(DATA, st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]), st.sampled_from(["\n", "\r\n"]))
def test_data_survives_however_it_is_saved(file, data, encoding, newline):
    file.write_text(yaml.safe_dump({"key": data}, allow_unicode=True), encoding, newline=newline)
    assert read_yaml(file, NOWHERE) == {"key": data}
    assert skim_yaml(file).startswith(b"key:")


@given(st.from_regex(r"[-+]?[0-9][0-9_.e]{0,5}|no|null|~|On|2024-01-31", fullmatch=True))
def test_text_stays_as_it_is_written(file, written):
    file.write_text(f"{written}: [{written}]")
    assert read_yaml(file, EVERYWHERE) == {written: [written]}


@given(
    st.lists(
        st.sampled_from(
            [*"[]{},\n\t\0_=?", ": ", "- ", "&a ", "*a", "<<", "0x", "!!int ", "!!bool ", "1e"]
        )
    )
)
def test_anything_is_plain_data_or_is_refused(file, pieces):
    file.write_text("".join(pieces))
    try:
        outcome = json.dumps(read_yaml(file, NOWHERE))
    except Refusal as refusal:
        outcome = str(refusal).removeprefix(str(file))
    assert outcome


def test_merged_keys_give_way_to_earlier_and_own_ones(file):
    text = "a: &a {x: 1, y: 1}\nb: &b {x: 2, y: 2, z: 2}\nc: {<<: [*a, *b], y: 3}"
    file.write_text(text)
    assert read_yaml(file, NOWHERE) == yaml.safe_load(text)


def test_an_alias_is_text_only_where_text_belongs(file):
    file.write_text("name: &n 10\ncount: *n")
    assert read_yaml(file, re.compile("/name")) == {"name": "10", "count": 10}


@given(st.sampled_from(StudyFile.__struct_fields__), DATA)
def test_a_wrong_value_is_refused_at_its_place(key, value):
    fields = {"name": "n", "seeds": 1, "problems": {"p": {}}, "arms": {"a": {}}, key: value}
    try:
        parse_settings(fields, StudyFile, "")
    except Refusal as refusal:
        message = str(refusal)
    else:
        message = key
    assert key in message


@given(st.text("ab1:@%", min_size=1), st.sampled_from(["ftp", "s3", "https"]))
def test_no_password_survives_in_a_url(password, scheme):
    url = f"{scheme}://me:{password}@host/a@b"
    assert without_credentials(f"at {url}") == f"at {scheme}://host/a@b"
    assert is_secret_override(f"storage.url={url}")
