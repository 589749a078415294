import itertools
import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.optimize import linprog

from regretless import InputError, answers
from regretless.answers import Router, route
from regretless.answers._routing.options import best_of

MEANS = Path(__file__).parents[2] / "examples" / "model_means.csv"


def log(count=600, seed=0, informative=True):
    """The small model, at a cost of 1, solves the easy half. The large, at 9, solves all."""
    rng = np.random.default_rng(seed)
    level = rng.random(count)
    serials = np.random.default_rng(seed + 99).integers(10**9, size=count)
    shown = level if informative else rng.random(count)
    rows = [
        (
            f"r{at}",
            "hard" if own > 0.5 else "easy",
            own,
            f"please {'prove' if own > 0.5 else 'add'} it {serials[at]}",
            name,
            int(cost > 1 or level[at] <= 0.5),
            cost,
        )
        for at, own in enumerate(shown)
        for name, cost in (("small", 1), ("large", 9))
    ]
    return pl.DataFrame(rows, "request group length text option score cost".split(), orient="row")  # noqa: SIM905


def by(column, **how):
    return log(**how).select("request", column, "option", "score", "cost")


def test_the_worked_example():
    result = route(MEANS, 4)
    found = result.solution
    assert (found.score, found.cost, found.rule.price) == pytest.approx((111 / 140, 4, 3 / 140))
    assert found.rule.probabilities(group="middling") == pytest.approx(
        {"small": 0, "medium": 5 / 7, "large": 2 / 7}
    )
    assert found.outcomes["blind mixture"].score == pytest.approx(0.73)
    assert result.certificate.bound < 1e-12
    audit = answers.check(MEANS, {"easy": "small", "middling": "medium", "hard": "large"}, budget=4)
    assert (audit.passed, audit.certificate.bound) == (False, pytest.approx(111 / 140 - 0.78))


@pytest.mark.parametrize("seed", range(30))
def test_known_means_with_ties_match_the_linear_program(seed):
    rng = np.random.default_rng(seed)
    (score, cost), share = rng.integers(0, 4, (2, 5, 4)), rng.dirichlet(np.ones(5))
    cells = itertools.product(range(5), range(4))
    rows = [(f"g{g}", f"o{o}", int(score[g, o]), int(cost[g, o]), share[g]) for g, o in cells]
    table, budget = (
        pl.DataFrame(rows, ["group", "option", "score", "cost", "share"], orient="row"),
        rng.uniform(0, 2),
    )
    weighted = [(share[:, None] * own).ravel() for own in (score, cost)]
    best = linprog(-weighted[0], [weighted[1]], [budget], np.eye(5).repeat(4, axis=1), np.ones(5))
    result = route(table, budget)
    assert result.status == ("solved" if best.success else "infeasible")
    if best.success:
        assert result.solution.score == pytest.approx(-best.fun)
        assert result.solution.cost <= budget + 1e-9


@pytest.mark.parametrize("column", ["group", "length", "text"])
@pytest.mark.parametrize("method", ["ridge", "neighbours", "smart", "threshold"])
def test_a_rule_learns_who_needs_the_large_model_and_keeps_its_budget_on_new_requests(
    column, method, tmp_path
):
    result = route(by(column), 4, method=method)
    found = result.solution
    assert found.chosen == "learnt rule"
    assert found.score == pytest.approx(0.875, abs=0.05)  # Half are easy, and 3 in 8 get the large.
    found.rule.save(path := tmp_path / "rule.json")
    audit = answers.check(by(column, seed=1), Router.load(path), budget=4.3)
    assert audit.passed, audit.findings
    assert not answers.check(by(column, seed=1), path, budget=3)


def test_difficulty_bins_upgrade_the_middle_bin():
    table = by("group").with_columns(
        pl.col("score") * pl.when(pl.col("group") == "hard").then(0.8).otherwise(1)
    )
    assert route(table, 6, method="difficulty_bins").solution.rule.choose(group="hard") == "large"


def test_the_network_learns_it_too():
    pytest.importorskip("torch")
    found = route(by("group", count=150), 6, method="route_to_reason").solution
    rule = Router.from_dict(json.loads(json.dumps(found.rule.to_dict())))
    assert rule.probabilities(group="hard")["large"] > 0.9
    assert rule.probabilities(group="easy")["large"] < 0.5


def test_useless_features_return_the_blind_mixture():
    runs = [route(log(200, seed, informative=False), 5).solution for seed in range(12)]
    assert [own.chosen for own in runs].count("learnt rule") <= 2
    assert runs[0].rule.probabilities() == pytest.approx({"small": 0.5, "large": 0.5})
    assert np.mean([own.outcomes["learnt rule"].score for own in runs]) == pytest.approx(
        0.75, abs=0.03
    )


def test_the_order_of_rows_and_the_units_change_nothing():
    first = route(table := by("length"), 4).solution
    other = table.sample(fraction=1, shuffle=True, seed=0).with_columns(
        pl.col("cost", "length") * 1000
    )
    assert route(other, 4000).solution.score == pytest.approx(first.score)


def test_an_outcome_is_no_feature():
    table = by("group", informative=False).with_columns(
        latency=pl.col("score") + pl.col("cost") / 9
    )
    result = route(table, 4)
    assert result.solution.chosen == "blind mixture"
    assert any("latency" in note for note in result.notes)


def test_options_may_be_several_columns():
    table = by("group").rename({"option": "model"}).with_columns(strategy=pl.lit("plain"))
    assert route(table, 4).solution.rule.options == ("large / plain", "small / plain")


def test_missing_cells_need_their_probabilities():
    table, rng = by("group", count=4000), np.random.default_rng(1)
    chance = np.where(table["group"].to_numpy()[::2] == "hard", 0.8, 0.3)
    large = rng.random(4000) < chance
    table = table.with_columns(probability=np.c_[1 - chance, chance].ravel()).filter(
        np.c_[~large, large].ravel()
    )
    with pytest.raises(InputError, match="4,000 such cells are missing"):
        route(table.drop("probability"), 4)
    result = route(table, 4)
    assert result.solution.score == pytest.approx(0.875, abs=0.03)
    assert result.solution.outcomes["blind mixture"].score == pytest.approx(0.6875, abs=0.03)
    assert result.certificate.bound is None
    with pytest.raises(InputError, match="stand for"):
        route(table.with_columns(probability=0.9), 4)


def test_bad_tables():
    with pytest.raises(InputError, match=r'"cost".*at least 0'):
        route(log().with_columns(pl.col("cost") - 2), 4)
    with pytest.raises(InputError, match="differs from row"):
        route(log().with_columns(group="option"), 4)
    with pytest.raises(InputError, match=r"add up to 0\.8"):
        route(pl.read_csv(MEANS).filter(pl.col("group") != "hard"), 4)
    assert route(log(), 0.5).status == "infeasible"


def test_a_live_request_goes_to_its_option():
    rule, replies = (
        route(by("text"), 6).solution.rule,
        {name: lambda text, name=name: f"{name}: {text}" for name in ("small", "large")},
    )
    assert rule.ask("please prove it", replies) == ("large", "large: please prove it")
    assert rule.choose("please prove it", at_most=5) == "small"
    with pytest.raises(InputError, match="text"):
        rule.choose()


def test_a_saved_rule_opens_and_a_damaged_one_does_not():
    rule = Router.load(path := Path(__file__).with_name("router_format_1.json"))
    assert rule.probabilities(group="middling")["large"] == pytest.approx(2 / 7)
    for damage in (
        {"options": ["a"]},
        {"groups": ["a"]},
        {"members": []},
        {"text": "words"},
        {"members": [{}]},
    ):
        with pytest.raises(InputError, match="damaged"):
            Router.from_dict(json.loads(path.read_text()) | damage)


@pytest.mark.parametrize("scores", [[5, 4, 3, 2, 1], [1, 1, 0, 2, 0]])
def test_best_of_matches_all_subsets(scores):
    correct, scores = np.array([1.0, 0, 1, 0, 0]), np.array(scores)
    for size in (1, 2, 3):
        subsets = map(list, itertools.combinations(range(5), size))
        truth = np.mean([correct[own][scores[own] == scores[own].max()].mean() for own in subsets])
        assert best_of(correct, scores[None], size) == pytest.approx([truth])


def test_verifying_is_chosen_where_the_vote_is_wrong():
    task = {"answers": ["1", "2", "2", "2"], "gold": "1", "verdicts": [[1], [0], [None], [0]]}
    table = answers.verifier_options([task] * 30, solutions=[1, 4], verifications=[0, 1])
    assert table.head(4).select("score", "cost").rows() == [(0.25, 1), (0.25, 2), (0, 4), (1, 8)]
    assert route(table, 8).solution.rule.choose() == "solve 4, verify 1"


def test_the_prompt_shows_the_example_with_the_nearest_strategy():
    examples = [
        {"question": q, "strategy": s, "answer": "1"}
        for q, s in (("Q1", "pair the terms"), ("Q2", "use induction"))
    ]
    prompt = answers.strategic_prompt(
        "Sum {n}", strategy="by induction", examples=examples, shots=1
    )
    assert ("Q2" in prompt, "Q1" in prompt, prompt.endswith("Sum {n}")) == (True, False, True)


def test_an_outlier_or_a_short_table_hides_no_overspending():
    table = by("group", count=100)
    heavy = table.with_columns(
        cost=pl.when(pl.col("request") == "r0").then(20_000).otherwise("cost")
    )
    assert not answers.check(heavy, ["large"] * 100, budget=4)
    assert not answers.check(table.head(2), ["large"], budget=4)
    assert route(heavy, 4).status == "infeasible"


def test_repeated_texts_do_not_leak_across_folds():
    table = by("text", count=100, informative=False)
    copies = pl.concat(table.with_columns(pl.col("request") + f"-{at}") for at in range(5))
    assert abs(route(copies, 5).solution.gain) < 0.1


def test_shifted_scores_and_a_hopeless_option_change_nothing():
    table = by("length")
    hopeless = table.filter(pl.col("option") == "small").with_columns(
        option=pl.lit("x"), cost=pl.col("cost") * 10**5
    )
    other = pl.concat([table, hopeless]).with_columns(pl.col("score") + 10_000)
    assert route(other, 4).solution.gain == pytest.approx(route(table, 4).solution.gain, abs=0.01)


def test_columns_that_could_mislead_are_not_guessed_at():
    table = by("group")
    with pytest.raises(InputError, match="follows the scores"):
        route(table.with_columns(rate=pl.col("score").mean().over("request")), 4)
    efforts = pl.concat(table.with_columns(effort=pl.lit(own)) for own in ("low", "high"))
    with pytest.raises(InputError, match="--option"):
        route(efforts, 4)
    assert len(route(efforts, 4, option=["option", "effort"]).solution.rule.options) == 4
    priced = table.rename({"cost": "cost_usd"}).with_columns(tokens=300)
    with pytest.raises(InputError, match="--cost"):
        route(priced, 4)
    assert route(priced, 4, cost="cost_usd").solution.cost == pytest.approx(4, abs=0.01)
    forced = table.with_columns(
        probability=pl.when(pl.col("request") == "r0").then(1).otherwise(0.5)
    )
    with pytest.raises(InputError, match="no chance"):
        route(forced[1:], 4)


def test_a_rule_reads_text_through_a_model_in_a_folder(tmp_path):
    transformers = pytest.importorskip("transformers")
    transformers.set_seed(0)
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "please", "prove", "add", "it"]
    transformers.BertTokenizer(vocab={word: at for at, word in enumerate(words)}).save_pretrained(
        tmp_path
    )
    sizes = {
        "hidden_size": 8,
        "num_hidden_layers": 1,
        "num_attention_heads": 1,
        "intermediate_size": 8,
    }
    transformers.BertModel(transformers.BertConfig(vocab_size=len(words), **sizes)).save_pretrained(
        tmp_path
    )
    found = route(by("text", count=200), 7, embedder=str(tmp_path)).solution
    assert Router.from_dict(found.rule.to_dict()).choose("please prove it 7") == "large"
    with pytest.raises(InputError, match="no such folder"):
        route(by("text"), 7, embedder=str(tmp_path / "absent"))
