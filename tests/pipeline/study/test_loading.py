import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from omegaconf import OmegaConf

from evostudy.pipeline.settings import Refusal
from evostudy.pipeline.study import load_study, packaged_studies, study_schema
from evostudy.pipeline.study._interpolation import _Extents, resolve
from evostudy.pipeline.study._overrides import read_override
from evostudy.pipeline.study._yaml import read_study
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
        ({"name": "\U00020000" * 80}, "over 255 bytes"),
        ({"hydra": None}, "'hydra' should hold"),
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


@pytest.mark.parametrize("name", ["no", "null", "2024", "1e4", "1.10", "on", "Größe 2", "(1+1)-ES"])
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
        ("arms.de.population=4,range(5,9)", "no list"),
        ("arms.de[0]=1", "set 'arms.de' as a whole"),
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


@pytest.mark.parametrize("name", ["no", "null", "2024", "1.10", "Größe 2", "v1.2"])
def test_overrides_reach_and_give_any_name(tmp_path, name):
    text = (
        CLEAN.replace("ball", f"'{name}'").replace("  de:", f"  '{name}':")
        + "  r: {method: random}"
    )
    overrides = [f"name={name}", f"arms.{name}.population=20,40", f"arms.{name}.problems=[{name}]"]
    study = load_text(tmp_path, text, *overrides, f"storage.url=mes études/{name}", "~arms.r")
    assert [study.name, *study.arms] == [name, *(f"{name}[population={n}]" for n in (20, 40))]
    assert study.storage_url == str(tmp_path / "mes études" / name)


@pytest.mark.parametrize("written", ["1e4", "10_000", "10000.0", "'10000'"])
def test_an_override_takes_a_number_in_any_spelling(tmp_path, written):
    study = load_text(tmp_path, CLEAN.replace("10000", "5"), f"budget.evaluations={written}")
    assert cell_ids(study) == cell_ids(load_text(tmp_path, CLEAN))


def test_a_swept_name_keeps_its_digits(tmp_path):
    arms = {"a": {"method": "topk", "model": {"kind": "openai", "name": "m"}}}
    file = write_study(tmp_path, problems={"p": {"kind": "heilbronn"}}, arms=arms)
    study = load_study(file, ["arms.a.model.name=3.10,4"])
    assert [arm.method.model.name for arm in study.arms.values()] == ["3.10", "4"]


def test_overrides_merge_mappings_and_index_lists(tmp_path):
    text = CLEAN.replace("{method: de}", "{method: de, population: 9, budget: '???'}")
    overrides = ["arms={de:{population:7}}", "seeds.0=5", "seeds[1]=6", "arms.de.budget.target=1"]
    study = load_text(tmp_path, text, *overrides)
    arm = study.arms["de"]
    assert (study.seeds, arm.method.population, arm.budget.target) == ((5, 6), 7, 1)


def test_padded_seeds_are_decimal(tmp_path):
    assert load_text(tmp_path, CLEAN.replace("[1, 2]", "[007, 08, 010]")).seeds == (7, 8, 10)


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("10000", "10,000", "a comma splits a number"),
        ("10000", "1:30", "expected a whole number, but found text; write a number as"),
        ("[1, 2]", "", "seeds: .* give it one, or remove the key"),
        ("  de", "\tde", "line 7.*Replace the tabs"),
        ("seeds: ", "seeds:\N{NO-BREAK SPACE}", "no-break spaces"),
        ("name", "```yaml\nname", "Remove the ``` lines"),
        ("trial", "!secret trial\nx: !secret a", "line 2: the tag !secret"),
    ],
)
def test_a_typing_habit_is_named(tmp_path, old, new, named):
    with pytest.raises(Refusal, match=named):
        load_text(tmp_path, CLEAN.replace(old, new))


def test_a_group_is_read_as_the_study_file_is(tmp_path):
    group = tmp_path / "conf" / "arm" / "mine.yaml"
    group.parent.mkdir(parents=True)
    lines = ["# @package arms.2024", "method: de", "problems: [no]", "population: 2e1"]
    group.write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    text = "defaults: [{arm: [mine]}, _self_]\n" + CLEAN.replace("ball", "no")
    arm = load_text(tmp_path, text).arms["2024"]
    assert (arm.problems, arm.method.population) == (("no",), 20)
    group.write_text("[" * 40)
    with pytest.raises(Refusal, match=r"mine\.yaml: it nests deeper"):
        load_text(tmp_path, text)


def test_interpolations_see_overrides_and_the_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("WHO", "me")
    text = CLEAN + r"description: ${oc.env:WHO} at ${budget.evaluations} for \${x}"
    study = load_text(tmp_path, text, "budget.evaluations=7", "arms.twin=${arms.de}")
    assert (study.settings.description, list(study.arms)) == ("me at 7 for ${x}", ["de", "twin"])


def doubling(line):
    return "a0: x\n" + "".join(f"a{n + 1}: {line.replace('N', str(n))}\n" for n in range(60))


@pytest.mark.parametrize(
    ("further", "overrides", "named"),
    [
        (doubling("${aN}${aN}"), [], "expands past the limit"),
        (doubling("['${aN}', '${..aN}', '${oc.select:aN,0}']"), [], "expands past the limit"),
        (f"a: &a {'x' * 100_000}\nb: [{'*a,' * 30}]", [], "expands past the limit"),
        ("a: &a [*a]", [], "needs a complete &a"),
        (f"a: &a {'[' * 20}{']' * 20}\nb: {'[' * 20}*a{']' * 20}", [], "nests deeper"),
        ("a: ${b}\nb: ${a}", [], "Recursive interpolation"),
        ("a: ['${b}']\nb: ['${a}']", [], "in a circle"),
        (f"a: '{'${' * 40}b{'}' * 40}'", [], "nests deeper"),
        ("".join(f"  a{n}: {{method: de}}\n" for n in range(1000)), [], "'arms' has more than"),
        ("", ["extend_by=1e12"], "extend_by"),
        ("", ["a=" + "[" * 40], "32 levels"),
        ("", ["arms.de.population=shuffle(range(4,9000000000))"], "no list"),
        ("", ["arms.de.population=range(4,9,0)"], "no list"),
        (
            "",
            ["arms.de.population=range(4,900)", "problems.b={kind:bbob,dimension:2,instance:1-50}"],
            "896 combinations of 1,201 pairs",
        ),
    ],
    ids=range(14),
)
def test_what_would_grow_without_bound_is_refused(tmp_path, further, overrides, named):
    with pytest.raises(Refusal, match=named):
        load_text(tmp_path, CLEAN + further, *overrides)


def test_suites_count_towards_the_limit_on_problems(tmp_path, monkeypatch):
    monkeypatch.setattr("evostudy.pipeline.study._loading.MAX_PROBLEMS", 24)
    with pytest.raises(Refusal, match="more than the limit of 24"):
        load_text(tmp_path, CLEAN, "problems.b={kind:bbob,dimension:2}")


KEYS = ["name", "seeds", "seeds.1", "budget", "arm", "arms.de", "arms.de.population", "é", ".", ""]
WORDS = [*"[]{}(),:.'\\ =?@/", "${", "1", "null", "de", "name", "range(", "glob(", "smoke", "é"]


@settings(max_examples=150)
@given(
    st.sampled_from(["", "+", "~"]),
    st.sampled_from(KEYS),
    st.lists(st.sampled_from(WORDS), max_size=5),
)
def test_any_override_loads_or_is_refused(tmp_path_factory, prefix, key, words):
    try:
        study = load_text(tmp_path_factory.getbasetemp(), CLEAN, f"{prefix}{key}={''.join(words)}")
    except Refusal as refusal:
        message = str(refusal)
    else:
        message = study.name
    assert message


@given(st.lists(st.sampled_from(["x", "${a}", "${b.0}", "${..a}", "${c.d}"]), max_size=4))
def test_interpolation_is_measured_at_no_less_than_its_result(parts):
    config = {"a": "long" * 9, "b": ["${a}${a}"], "c": {"d": "${b[0]}!"}, "e": ["".join(parts)]}
    _, characters = _Extents(config).measure(("e",), config["e"])
    assert characters >= len(resolve(config)["e"][0])


def test_a_users_own_parameters_keep_their_types(tmp_path):
    (tmp_path / "s.yaml").write_text("arms: {a: {table: {problems: [1], model: {name: 2}}}}")
    study = read_study(tmp_path / "s.yaml")
    (choice,) = read_override("arms.a.table.problems=[3]", study, [])
    choice.apply(study)
    assert study["arms"]["a"]["table"] == {"problems": [3], "model": {"name": 2}}


@pytest.mark.parametrize(
    ("text", "overrides"),
    [("storage: {url: ~}", []), ("", ["storage.url=null"]), ("", ["excluded_arms.de=null"])],
)
def test_null_is_no_folder_and_no_reason(tmp_path, text, overrides):
    with pytest.raises(Refusal, match=r"no (value|reason)"):
        load_text(tmp_path, CLEAN + "  r: {method: random}\n" + text, *overrides)


def test_hydras_resolvers_need_no_config_groups(tmp_path):
    OmegaConf.clear_resolver("now")
    assert load_text(tmp_path, CLEAN + "description: ${now:%Y}").settings.description.isdigit()


def test_retries_share_the_whole_of_a_budget_per_dimension(tmp_path):
    text = CLEAN.replace("evaluations: 10000", "evaluations_per_dimension: 10")
    assert load_text(tmp_path, text, "arms.de.retries=20").arms["de"].method.retries == 20
    with pytest.raises(Refusal, match="21 retries cannot share 20 evaluations"):
        load_text(tmp_path, text, "arms.de.retries=21")
