import pytest
from hypothesis import given
from hypothesis import strategies as st

from evostudy.pipeline.settings import Refusal
from evostudy.pipeline.study import load_study, packaged_studies, study_schema
from tests.studies import MODEL, OWN, SPHERE, write_files, write_study

CLEAN = """\
name: trial
seeds: [1, 2]
budget: {evaluations: 10000}
problems:
  ball: {kind: sphere, dimension: 2}
arms:
  de: {method: de}
"""


def cell_ids(study):
    return {cell.id for arm in study.arms.values() for cell in study.cells_of(arm)}


def load_text(folder, text, *overrides, name="study.yaml"):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_study(str(folder / name), overrides)


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({"budgte": {}}, "unknown key 'budgte'; did you mean 'budget'"),
        ({"budget": {"evaluatons": 5}}, "did you mean 'evaluations'"),
        ({"budget": {"evaluations": 0}}, "budget.evaluations"),
        ({"budget": {"evaluations": 2.5}}, "budget.evaluations"),
        ({"storage": {"uri": "x"}}, "storage: unknown key 'uri'; did you mean 'url'"),
        ({"seeds": [1, 2, 1]}, "repeats 1"),
        ({"seeds": 0}, "seeds"),
        ({"seeds": []}, "'seeds' is empty"),
        ({"seeds": [-1]}, "seeds"),
        ({"seeds": 10**12}, "seeds"),
        ({"seeds": 600_000, "problems": {"a": SPHERE, "b": SPHERE}}, "limit is 1,000,000"),
        ({"name": "../x"}, "'../x' cannot name a study"),
        ({"arms": {"../x": {"method": "de"}}}, "'../x' cannot name an arm"),
        ({"problems": {"=1+1": SPHERE}}, "cannot name a problem"),
        ({"arms": {"de": {"method": "de"}, "DE": {"method": "de"}}}, "differ only in case"),
        ({"arms": {"a": {"method": "cmeas"}}}, "unknown method 'cmeas'; did you mean 'cmaes'"),
        ({"arms": {"a": {"method": "de", "populaton": 9}}}, "did you mean 'population'"),
        ({"arms": {"a": {"method": "de", "problem": ["ball"]}}}, "did you mean 'problems'"),
        ({"arms": {"a": {"population": 9}}}, "'method' is required"),
        ({"arms": {"a": {"method": "de", "problems": ["bal"]}}}, "did you mean 'ball'"),
        ({"arms": {"a": {"method": "openevolve"}}}, "arms.a: this arm fits no problem"),
        ({"arms": {"a": {"method": "openevolve", "problems": ["ball"]}}}, "cannot run the problem"),
        ({"arms": {"a": {"method": "absent.py:Search"}}}, "absent.py"),
        ({"problems": {"p": {"kind": "shpere"}}}, "did you mean 'sphere'"),
        ({"problems": {"p": OWN | {"lower": [2, -1]}}}, "lower"),
        ({"problems": {"p": OWN | {"objective": "absent.py:loss"}}}, "absent.py"),
        ({"problems": {"p": OWN | {"objective": "model.py:los"}}}, "did you mean 'loss'"),
        ({"problems": {"p": {"kind": "program", "path": "absent"}}}, "absent"),
        ({"excluded_arms": {"randm": "why"}}, "did you mean 'random'"),
        ({"excluded_arms": {"random": "why"}}, "every arm is excluded"),
        ({"final_test": "always"}, "final_test"),
        ({"analysis": {"targets": {"bal": [1]}}}, "did you mean 'ball'"),
        ({"analysis": {"comparisons": [["random", "random"]]}}, "two arms"),
        ({"execution": {"backend": "dask"}}, "address"),
        ({"schedule": {"cron": "* * * * *", "time_zone": "Mars/Olympus"}}, "no time zone"),
        ({"description": "${absent}"}, "absent"),
        ({"defaults": [{"budget": "enormous"}]}, "budget/enormous"),
    ],
)
def test_a_mistake_is_refused_by_name(tmp_path, keys, named):
    with pytest.raises(Refusal) as refusal:
        load_study(write_study(tmp_path, {"model.py": MODEL}, **keys))
    assert named in str(refusal.value)


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbf" + CLEAN.encode(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("10000", "1e4"),
        CLEAN.replace("10000", "1.0e+4"),
        CLEAN.replace("10000", "10_000"),
        CLEAN.replace("10000", "'10000'"),
        CLEAN.replace("[1, 2]", "2"),
        CLEAN.encode("utf-16"),
        "---\n" + CLEAN + "...\n",
    ],
)
def test_a_file_as_people_save_it_gives_the_same_cells(tmp_path, saved):
    assert cell_ids(load_text(tmp_path, saved)) == cell_ids(load_text(tmp_path, CLEAN))


@pytest.mark.parametrize("name", ["no", "null", "2024", "1e4", "1.10", "on", "Größe 2"])
def test_names_stay_text(tmp_path, name):
    folder = tmp_path / "mes études"
    folder.mkdir()
    text = CLEAN.replace("trial", name).replace("ball", name)
    text = text.replace("de: {method: de}", f"{name}: {{method: de, problems: [{name}]}}")
    study = load_text(folder, text, name="é 1.yml")
    assert [study.name, *study.problems, *study.arms] == [name] * 3


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (CLEAN + "  de: {method: cmaes}\n", "line 8: the key 'de' is repeated"),
        (CLEAN.replace("  de", "\tde"), "line 7"),
        ("", "should hold keys"),
        ("a: " + "[" * 100, "nests deeper"),
        ("#" * (3 << 20), "larger than the limit"),
        (CLEAN.replace("trial", "é").encode("latin-1"), "not valid YAML"),
        (
            "a0: &a0 [x]\n"
            + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}, *a{i}]\n" for i in range(25)),
            "limit",
        ),
    ],
    ids=range(7),
)
def test_an_unreadable_file_names_the_cause(tmp_path, text, named):
    with pytest.raises(Refusal, match=named):
        load_text(tmp_path, text)


@given(
    st.integers(0, len(CLEAN)), st.text(" \n:-[]{},&*!|>'\"#$?a1", max_size=4), st.integers(0, 5)
)
def test_a_mangled_file_loads_or_is_refused(tmp_path_factory, at, inserted, removed):
    try:
        study = load_text(
            tmp_path_factory.getbasetemp(), CLEAN[:at] + inserted + CLEAN[at + removed :]
        )
    except Refusal as refusal:
        message = str(refusal)
    else:
        message = study.name
    assert message


def test_overrides_set_keys_that_the_file_lacks(tmp_path):
    study = load_text(tmp_path, CLEAN, "arms.de.population=20", "+seeds=3", "arms.c={method:cmaes}")
    assert study.arms["de"].method.population == 20
    assert (study.seeds, list(study.arms)) == ((1, 2, 3), ["de", "c"])


def test_an_arms_budget_replaces_only_the_limits_that_it_sets(tmp_path):
    overrides = ["budget.wall_seconds=5", "arms.de.budget.evaluations=7"]
    budget = load_text(tmp_path, CLEAN, *overrides).arms["de"].budget
    assert (budget.evaluations, budget.wall_seconds) == (7, 5)


def test_a_sweep_makes_variants_only_of_what_it_changes(tmp_path):
    sweeps = ["arms.de.population=20,40", "problems.ball.dimension=2,3", "arms.r.method=random"]
    study = load_text(tmp_path, CLEAN, *sweeps)
    assert set(study.arms) == {"de[population=20]", "de[population=40]", "r"}
    assert study.arm_entries == ["de", "r"]
    for arm in study.arms.values():
        assert arm.problems == ("ball[dimension=2]", "ball[dimension=3]")
    alone = load_text(tmp_path, CLEAN, "arms.de.population=40")
    assert cell_ids(alone) < cell_ids(study)


@pytest.mark.parametrize(
    ("override", "named"),
    [
        ("seeds=4,5", r"seeds=\[1,2,3\]"),
        ("budget.grace_seconds=1,2", "changes no run"),
        ("name=a,b", "but not 'name'"),
        ("arms.de.population=range(4,9000000000)", "limit of 1,000"),
        ("arms.de.population=interval(4,9)", "no list"),
        ("population", "key=value"),
        ("arms.de.populaton=4", "did you mean 'population'"),
        ("budget=enormous", "budget/enormous"),
    ],
)
def test_a_bad_override_is_refused(tmp_path, override, named):
    with pytest.raises(Refusal, match=named):
        load_text(tmp_path, CLEAN, override)


def test_groups_come_from_the_users_conf_folder_before_the_package(tmp_path):
    write_files(
        tmp_path,
        {"conf/budget/smoke.yaml": "evaluations: 11", "conf/budget/big.yaml": "evaluations: 12"},
    )
    text = "defaults: [{budget: smoke}, {arm: [cmaes]}, _self_]\n" + CLEAN.replace(
        "budget: {evaluations: 10000}\n", ""
    )
    budgets = [
        load_text(tmp_path, text, *o).arms["cmaes"].budget
        for o in ([], ["budget=big"], ["budget=quick"])
    ]
    assert [budget.evaluations for budget in budgets] == [11, 12, 20_000]
    assert load_text(tmp_path, CLEAN, "budget=big").arms["de"].budget.evaluations == 12


def test_a_study_can_extend_a_packaged_one(tmp_path):
    study = load_text(tmp_path, "defaults: [study/quickstart, _self_]\nname: mine\nseeds: 2\n")
    assert (study.name, study.seeds) == ("mine", (1, 2))
    assert list(study.arms) == list(load_study("quickstart").arms)
    assert study.storage_url == str(tmp_path / "evostudy-results")


def test_a_name_finds_the_users_study_unless_a_packaged_one_has_it_too(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_files(tmp_path, {"conf/study/mine.yaml": CLEAN, "quickstart.yaml": CLEAN})
    assert load_study("mine").name == "trial"
    with pytest.raises(Refusal, match="names both"):
        load_study("quickstart")


@pytest.mark.parametrize(
    "override",
    [
        "storage.options.secret=hunter22",
        "storage={options:{key:hunter22}}",
        "storage.url='ftp://me:hunter22@host/x'",
    ],
)
def test_the_recorded_command_has_no_credentials(tmp_path, override):
    command = load_text(tmp_path, CLEAN, "storage.options.endpoint_url=here", override).command()
    assert command.endswith(f"endpoint_url=here '{override.partition('=')[0]}=***'")


def test_a_folder_may_be_named_like_a_key(tmp_path):
    (tmp_path / "seeds").mkdir()
    assert load_text(tmp_path, CLEAN, "seeds=3").seeds == (1, 2, 3)


def test_the_schema_accepts_what_loads_and_rejects_a_misspelling():
    import jsonschema
    import yaml

    validator = jsonschema.Draft202012Validator(study_schema())
    for text in [CLEAN, *(file.read_text() for file in packaged_studies().values())]:
        validator.validate(yaml.safe_load(text))
    assert not validator.is_valid(
        yaml.safe_load(CLEAN.replace("method: de", "method: de, populaton: 3"))
    )
