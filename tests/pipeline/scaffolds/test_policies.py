"""For each method, a behaviour that tells it from the others."""

import itertools
import json
from collections import Counter

import pytest

from evostudy.pipeline.scaffolds.policies._shinka import parent_weights
from evostudy.pipeline.settings import Refusal
from tests.pipeline.scaffolds.toy import (
    BREEDERS,
    SCORED,
    Toy,
    erratic,
    improving,
    in_turn,
    parent_of,
    parent_score,
    program,
    prompt_of,
)


def counting(template="score = {}", start=2):
    numbers = itertools.count(start)
    return lambda body: program(template.format(next(numbers)))


def flat():
    return counting("score = 1.0\nvariant = {}")


def ours(event):
    return event.extensions["evostudy"]


@pytest.mark.parametrize("method", BREEDERS)
def test_the_mutator_improves_negative_scores_under_every_method(run, method):
    problem = Toy(seed_program="x = 0.5\nscore = -10 - (x - 3) ** 2\n")
    result = run(method, 40, problem=problem)
    assert result.outcome.status == "completed"
    assert result.outcome.actual_evaluations == 40
    assert result.outcome.best.y < 16.25
    assert result.outcome.usage is None
    assert {event.details["usage"] for event in result.events("model_call")} == {None}


@pytest.mark.parametrize("method", BREEDERS)
def test_an_invalid_program_is_never_admitted_or_selected(scripted, method):
    numbers = itertools.count()

    def script(body):
        return erratic(body) if (n := next(numbers)) % 4 else program(f"score = 99 + crash_{n}")

    result = scripted(script, method, 40, problem=Toy(seed_program="score = -20\n"), concurrency=3)
    invalid = {
        event.inputs[0].entity_id
        for event in result.events("evaluation", "evaluate")
        if event.details["result"] and not event.details["result"]["is_valid"]
    }
    used = result.events("selection") + result.events("population", "admit")
    assert invalid
    assert not invalid & {reference.entity_id for event in used for reference in event.inputs}
    assert invalid <= {event.inputs[0].entity_id for event in result.events("population", "reject")}
    assert result.outcome.winner.candidate_id not in invalid


def test_independent_only_ever_sees_the_seed(scripted):
    result = scripted(counting(), "independent", 5)
    assert result.parents == ["score = 1.0"] * 4
    assert all(len(event.inputs) == 1 for event in result.events("selection"))


def test_topk_edits_the_best_and_shows_the_next(scripted):
    result = scripted(improving, "topk", 5, k=2)
    assert result.parents == [f"score = {n}.0" for n in (1, 2, 3, 4)]
    shown = result.events("selection")[-1].details["inspiration_candidate_ids"]
    assert list(map(result.source, shown)) == ["score = 3.0", "score = 2.0"]


def test_best_of_n_holds_a_parent_for_n_valid_children(scripted):
    assert scripted(counting(), "best_of_n", 11).parents == ["score = 1.0"] * 5 + ["score = 6"] * 5


@pytest.mark.parametrize(("counts", "held"), [("valid_children", 3), ("selections", 2)])
def test_best_of_n_waits_for_an_invalid_child_unless_it_counts_selections(scripted, counts, held):
    script = in_turn(program("oops"), *map(program, (2, 3, 4)))
    result = scripted(script, "best_of_n", 5, n=2, counts=counts, attempts=1)
    assert result.parents.count("score = 1.0") == held


def test_beam_search_prefers_an_unrelated_program_to_a_near_copy(scripted):
    a = "alpha_beta_gamma_delta = 'a long shared line of text'\nscore = 1.0"
    near_copy, b = a.replace("1.0", "0.99"), "XYZ=[0]*77;QQ={5:6};score=9/10"
    script = in_turn(program(near_copy), program(b), program("score = -5"))
    result = scripted(script, "beam_search", 20, width=2, problem=Toy(seed_program=a))
    assert result.sources("population", "evict")[0] == near_copy
    assert set(result.parents[2:]) == {a, b}


def test_openevolve_breeds_from_a_weak_child_in_an_empty_cell(scripted):
    weak = "score = -5\n" + "# padding\n" * 30 + "pass"
    script = in_turn(program(weak), program("oops"))
    result = scripted(script, "openevolve", 12, islands=1, feature_dimensions=["complexity"])
    admissions = result.events("population", "admit")
    assert [event.details["reason"] for event in admissions] == ["elite", "elite"]
    assert weak in result.parents


def test_openevolve_evicts_the_occupant_of_a_cell_for_a_fitter_child(scripted):
    script = in_turn(program("score = 3\nkind = 1"), program("score = 2\nkind = 1"))
    problem = Toy(seed_program="score = 1\nkind = 1")
    result = scripted(
        script, "openevolve", 3, islands=1, feature_dimensions=["kind"], problem=problem
    )
    assert result.sources("population", "evict") == [problem.seed_program]
    assert result.events("population", "admit")[-1].details["reason"] == "member"


def test_openevolve_migrates_to_both_neighbours_without_scoring_again(scripted):
    result = scripted(counting(), "openevolve", 10, islands=4, migration_interval=2)
    moves = result.events("population", "migrate")
    routes = {
        (move.details["source_location"]["island"], move.details["destination_location"]["island"])
        for move in moves
    }
    assert {(0, 1), (0, 3)} <= routes
    assert (0, 2) not in routes
    reuses = result.events("evaluation", "reuse")
    assert [event.caused_by_event_ids for event in reuses] == [[move.event_id] for move in moves]
    assert len(SCORED) == len(result.events("evaluation", "evaluate")) == 10


def test_openevolve_keeps_its_population_within_the_cap_and_spares_the_best(scripted):
    result = scripted(erratic, "openevolve", 40, population_size=5, migration_interval=3)
    members = (sorted(result.folder.glob("checkpoints/*"))[-1] / "population.jsonl").read_text()
    scores = [json.loads(line)["score"] for line in members.splitlines()]
    assert len(scores) <= 5
    assert max(scores) == -result.outcome.best.y


def test_openevolve_weighs_negative_scores_by_their_order(scripted):
    script = in_turn(program("score = -100  # a longer line"), program("oops"))
    settings = {"islands": 1, "exploration": 0, "exploitation": 0}
    result = scripted(script, "openevolve", 20, problem=Toy(seed_program="score = -1"), **settings)
    assert set(result.parents) == {"score = -1"}


def test_adaevolve_asks_once_for_three_ideas_and_uses_each_twice(scripted):
    breed = flat()
    ideas = ["anneal", "restart", "rotate"]

    def script(body):
        return f"Sure!\n{json.dumps(ideas)}" if "JSON list" in prompt_of(body) else breed(body)

    result = scripted(script, "adaevolve", 17)
    calls = result.events("model_call")
    assert [call.evolution_track for call in calls] == ["solution"] * 10 + ["guidance"] + [
        "solution"
    ] * 6
    assert [
        c.content for c in result.candidates.values() if c.candidate_type == "guidance"
    ] == ideas
    activations = result.events("adaptation", "activate")
    for call, activation, idea in zip(calls[11:], activations, ideas * 2, strict=True):
        assert activation.event_id in call.caused_by_event_ids
        assert idea in call.details["prompt"]["user"]


def test_adaevolve_gives_more_turns_to_the_island_that_improves(scripted):
    numbers = itertools.count()

    def script(body):
        number = next(numbers)
        is_fertile = number == 0 or "fertile" in parent_of(body)
        return program(f"score = {3.0 ** (number + 1)}\nfertile = 1" if is_fertile else -number)

    result = scripted(script, "adaevolve", 40, ideas=0, migration_interval=1000)
    islands = [ours(event)["island"] for event in result.events("selection")]
    assert islands.count(islands[0]) > 0.6 * len(islands)


def test_adaevolve_founds_an_island_when_nothing_improves(scripted):
    result = scripted(
        flat(), "adaevolve", 30, ideas=0, spawn_cooldown=8, max_islands=3, island_size=3
    )
    assert len(result.events("population", "partition")) == 1
    assert 2 in {ours(event)["island"] for event in result.events("selection")}
    assert "crowded_out" in {e.details["reason"] for e in result.events("population", "reject")}


def with_strategy(source):
    breed = flat()
    return lambda body: program(source) if "best strategy" in prompt_of(body) else breed(body)


def test_evox_hands_selection_to_the_strategy_that_it_evolved(scripted):
    oldest = "def sample(programs):\n    return {'parent': programs[0]['id'], 'operator': 'refine'}"
    result = scripted(with_strategy(oldest), "evox", 12, window=6)
    assert len(set(result.parents[:6])) > 1
    assert result.parents[6:] == ["score = 1.0"] * 5
    assert len(SCORED) == 12
    track = [(r.event_type, r.action) for r in result.rows if r.evolution_track == "strategy"]
    assert track[2:9] == [
        ("adaptation", "trigger"),
        ("evaluation", "evaluate"),
        ("population", "admit"),
        ("model_call", "generate"),
        ("proposal", "rewrite"),
        ("evaluation", "validate"),
        ("adaptation", "activate"),
    ]


def test_evox_restores_the_last_strategy_when_a_new_one_dies(scripted):
    fragile = (
        "import os\ndef sample(programs):\n"
        "    return {'parent': programs[0]['id']} if len(programs) < 7 else os._exit(0)"
    )
    result = scripted(with_strategy(fragile), "evox", 9, window=4)
    assert len(result.events("adaptation", "restore")) == 1
    assert result.outcome.actual_evaluations == 9


def test_evox_retains_its_strategy_and_hides_secrets_from_new_ones(scripted, monkeypatch):
    monkeypatch.setenv("MY_SECRET", "c000000")
    nosy = "import os\ndef sample(programs):\n    return {'parent': os.environ['MY_SECRET']}"
    result = scripted(with_strategy(nosy), "evox", 6, window=3)
    assert len(result.events("adaptation", "retain")) == 1
    retry = [e for e in result.events("model_call") if e.evolution_track == "strategy"][1]
    assert "KeyError" in retry.details["prompt"]["user"]
    assert set(result.sources("population", "reject")) >= {nosy}


def test_meta_harness_gets_three_programs_for_one_charge_and_keeps_a_frontier(scripted):
    strong, short = "score = 9.0  # long but strong", "score=0"
    first = "My report.\n" + "\n".join(map(program, [strong, short, "score = missing_name"]))
    second = "\n".join(map(program, ["score = (", "score = -1.5"]))
    result = scripted(in_turn(first, second), "meta_harness", {"model_calls": 2})
    assert result.outcome.usage.input_tokens == 200
    calls = result.events("model_call")
    assert sum(calls[0].event_id in e.caused_by_event_ids for e in result.events("proposal")) == 3
    frontier = result.events("population", "update_frontier")[-1].outputs
    assert list(map(result.source, frontier)) == [strong, "score = 1.0", short]
    assert "missing_name" in calls[1].details["prompt"]["user"]
    assert "My report." in calls[1].details["prompt"]["user"]
    assert "score = (\n" not in SCORED
    assert len(result.events("memory", "write")) == 2


def test_shinka_keeps_a_duplicate_from_the_scorer(scripted):
    script = in_turn(program("score = 2"), program("score=2  # the same"), program("score = 3"))
    result = scripted(script, "shinka", 3, islands=1, crossover=0)
    assert SCORED == ["score = 1.0\n", "score = 2\n", "score = 3\n"]
    assert len([e for e in result.events("evaluation") if e.status == "skipped"]) == 1


@pytest.mark.parametrize(("verdict", "scored"), [("YES, it does", 2), ("No", 1)])
def test_shinka_lets_a_judge_rescue_a_near_duplicate(scripted, verdict, scored):
    common = "".join(f"name_{i} = {i}\n" for i in range(30))
    settings = {"max_similarity": 0.9, "novelty_judge": True}
    problem = Toy(seed_program=common + "score = 1")
    script = in_turn(program(common + "score = 2"), verdict)
    scripted(script, "shinka", {"model_calls": 2}, problem=problem, **settings)
    assert len(SCORED) == scored


def test_shinka_favours_a_childless_parent():
    childless, busy = parent_weights([-2.0, -2.0], [0, 3])
    assert childless == 4 * busy


def test_shinka_crosses_two_parents_and_takes_notes(scripted):
    breed = counting()

    def script(body):
        return "Aim higher." if "recommendations for" in prompt_of(body) else breed(body)

    result = scripted(script, "shinka", 8, islands=1, crossover=0.7, notes_interval=3)
    crossed = [event.new_candidates[0] for event in result.events("proposal", "crossover")]
    assert {len(set(child.parent_ids)) for child in crossed} == {2}
    assert "Aim higher." in result.events("model_call")[-1].details["prompt"]["user"]


def test_shinka_learns_which_model_helps(run, serve):
    numbers = itertools.count(1)
    server = serve(
        lambda body: program(
            parent_score(body) + 1 + next(numbers) / 1000
            if body["model"] == "good"
            else -next(numbers)
        )
    )
    models = [server.model | {"name": name} for name in ("poor", "good")]
    result = run("shinka", 50, model={"kind": "ensemble", "models": models}, notes_interval=0)
    calls = Counter(event.details["model"] for event in result.events("model_call"))
    assert calls["good"] > 2 * calls["poor"]


TOURNAMENT = """
from evostudy.pipeline.scaffolds import Policy, Selection

class Picky(Policy):
    least: float = 0.0

    def select(self):
        return Selection(self.population[-1])

    def offer(self, child):
        if child.score >= self.least:
            self.population.admit(child)
"""


def test_a_users_policy_is_one_short_file_with_keys_of_its_own(scripted, tmp_path):
    (tmp_path / "mine.py").write_text(TOURNAMENT)
    result = scripted(counting(), "mine.py:Picky", 5, least="4", concurrency=2)
    assert set(result.parents) == {"score = 1.0"}
    assert sorted(result.sources("population", "reject")) == ["score = 2", "score = 3"]
    assert result.rows[0].details["scaffold"] == "Picky"


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"leest": 1}, "did you mean 'least'"),
        ({"concurency": 1}, "'concurrency'"),
        ({"least": "x"}, "least"),
    ],
)
def test_a_users_policy_has_its_keys_checked(run, tmp_path, fields, message):
    (tmp_path / "mine.py").write_text(TOURNAMENT)
    with pytest.raises(Refusal, match=message):
        run("mine.py:Picky", 5, **fields)


def test_a_policy_that_raises_fails_its_run_with_the_traceback(run, tmp_path):
    (tmp_path / "mine.py").write_text(TOURNAMENT.replace("[-1]", "[7]"))
    outcome = run("mine.py:Picky", 5).outcome
    assert (outcome.status, outcome.actual_evaluations) == ("failed", 1)
    assert "mine.py" in outcome.error.traceback
