from pathlib import Path

import dagster as dg
import pytest
import yaml

from evostudy.assets import definitions
from evostudy.assets.instance import dagster_home, has_live_run, open_instance, presence_lock
from evostudy.assets.jobs import combine, study_definitions
from evostudy.assets.names import STUDY_TAG, identifier
from evostudy.pipeline.settings import Refusal
from evostudy.pipeline.study import load_study, packaged_studies
from tests.studies import write_files, write_study


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workspace")
    arms = {
        "my-de": {"method": "de"},
        "my de": {"method": "de", "population": 9},
        "class": {"method": "random"},
    }
    write_study(
        folder, name="Étude 1", arms=arms, schedule={"cron": "0 2 * * *", "mode": "replicate"}
    )
    write_study(folder, file="twin.yaml", name="Étude 1")
    write_files(folder, {"broken.yaml": "seeds: [", "compose.yaml": "services: {}"})
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        defs = definitions.defs()
    dg.Definitions.validate_loadable(defs)
    return defs


def test_the_workspace_names_the_definitions():
    workspace = yaml.safe_load((Path(__file__).parents[2] / "workspace.yaml").read_text())
    assert workspace["load_from"][0]["python_module"]["module_name"] == definitions.__name__


def test_every_study_gets_its_jobs_and_a_broken_one_its_error(loaded):
    studies = {*packaged_studies(), identifier("Étude 1")}
    assert {job.name for job in loaded.jobs} == studies | {f"{name}__finalize" for name in studies}
    errors = [
        spec.description
        for spec in loaded.resolve_all_asset_specs()
        if spec.group_name == "broken_studies"
    ]
    assert sorted(
        "not valid YAML" in text or "is taken by study.yaml" in text for text in errors
    ) == [True, True]


def test_the_quickstarts_graph(loaded):
    graph = loaded.resolve_asset_graph()
    chain = [
        dg.AssetKey(["quickstart", stage])
        for stage in ("etif", "frozen_plan", "final_test", "bundle")
    ]
    arms = {
        dg.AssetKey(["quickstart", "arms", arm])
        for arm in ("de", "cmaes", "biteopt", "random", "openevolve")
    }
    assert [graph.get(key).parent_keys for key in chain] == [arms, *({key} for key in chain[:-1])]
    assert all(graph.get_check_spec(dg.AssetCheckKey(arm, "valid")).blocking for arm in arms)


def test_string_selections_work_beside_hydra(loaded):
    # With Hydra 1.3's antlr, parsing any selection raises TypeError.
    selected = dg.AssetSelection.from_string("group:quickstart and +key:quickstart/etif")
    assert len(selected.resolve(loaded.resolve_asset_graph())) == 6


def test_a_tick_is_skipped_while_a_run_lives_and_not_for_a_killed_one(loaded):
    (schedule,) = loaded.schedules
    with open_instance() as instance:

        def tick():
            return schedule.evaluate_tick(
                dg.build_schedule_context(instance, repository_def=loaded.get_repository_def())
            )

        (request,) = tick().run_requests
        assert request.run_config["resources"]["study"]["config"] == {"mode": "replicate"}
        run = instance.add_run(
            dg.DagsterRun("job", status=dg.DagsterRunStatus.STARTED, tags={STUDY_TAG: "Étude 1"})
        )
        with presence_lock(run.run_id) as lock:
            assert "has not ended" in tick().skip_message
        Path(lock.lock_file).touch()
        assert not has_live_run(instance, "Étude 1")
        assert instance.get_run_by_id(run.run_id).is_failure


def test_no_name_clashes_with_one_of_dagsters_own(tmp_path):
    from dagster._core.definitions.utils import DISALLOWED_NAMES

    assert not DISALLOWED_NAMES & set(map(identifier, DISALLOWED_NAMES))
    arms = {name: {"method": "de"} for name in ("de", "de_valid", "de_completed")}
    studies = [
        load_study(write_study(tmp_path, name=n, arms=arms)) for n in ("int", "a", "a__finalize")
    ]
    defs = combine(map(study_definitions, studies))
    dg.Definitions.validate_loadable(defs)
    assert len({job.name for job in defs.jobs}) == 6


def test_a_config_that_dagster_would_not_read_leaves_telemetry_off(tmp_path, monkeypatch):
    monkeypatch.setenv("DAGSTER_HOME", str(tmp_path))
    (tmp_path / "dagster.yml").touch()
    assert "enabled: false" in (dagster_home() / "dagster.yaml").read_text()


@pytest.mark.parametrize("name", ["what?", "runs [1]"])
def test_a_home_that_dagster_would_misread_is_refused(tmp_path, monkeypatch, name):
    monkeypatch.setenv("EVOSTUDY_HOME", str(tmp_path / name))
    with pytest.raises(Refusal, match="set DAGSTER_HOME"):
        open_instance()
