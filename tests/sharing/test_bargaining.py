from itertools import product
from pathlib import Path

import numpy as np
import pytest

from regretless import InputError, sharing

OURS, THEIRS = {"book": 4, "hat": 2, "ball": 1}, {"book": 2, "hat": 3, "ball": 1}
COUNTS = {"book": 1, "hat": 2, "ball": 2}
SPLITS = list(product(range(2), range(3), range(3)))


def audit(kept, **terms):
    return sharing.check(
        {"us": OURS, "them": THEIRS}, kept, question="bargain", counts=COUNTS, **terms
    )


def left(offer, values):
    return sum(
        (COUNTS[item] - kept) * v for item, kept, v in zip(COUNTS, offer, values, strict=True)
    )


def haggle(**options):
    """The rival accepts anything that leaves it half of its 10 points."""
    ours, offers = sharing.Bargainer(OURS, counts=COUNTS, **options), []
    while ours.deal is None:
        offers.append(offer := ours.choose())
        ours.update(offer, accepted=left(offer.values(), THEIRS.values()) >= 5)
    return offers


def test_three_splits_are_envy_free_and_the_best_totals_12():
    audits = {split: audit(split) for split in SPLITS}
    assert sum("envies" not in str(own.findings) for own in audits.values()) == 3
    # By hand: the book and one ball give 5 + 7, and with both balls 6 + 6.
    assert [split for split, own in audits.items() if own.passed] == [(1, 0, 1), (1, 0, 2)]


def test_the_fifth_offer_is_fair_but_dominated():
    offers = haggle()
    assert (len(offers), offers[-1]) == (5, {"book": 1, "hat": 1, "ball": 0})
    found = audit(offers[-1])
    assert (found.passed, found.certificate.bound) == (False, 12 - (6 + 5))
    assert "Pareto dominated" in str(found.findings[0])
    assert audit(offers[-1], tol=1)


@pytest.mark.parametrize(("gamma", "weight"), [(1, 1), (1, 0.5), (0, 1), (5, 0)])
def test_no_offer_is_repeated(gamma, weight):
    offers = haggle(gamma=gamma, weight=weight)
    assert len({tuple(offer.values()) for offer in offers}) == len(offers)


def test_a_refusal_moves_the_belief_by_bayes_rule():
    rivals = [v for v in product(range(11), repeat=3) if left((0, 0, 0), v) == 10]
    fair = [split for split in SPLITS if left(split, OURS.values()) <= 5]
    likelihoods = np.array(
        [
            1 if (got := left((1, 1, 0), v)) < 5 else 0.25 * any(left(s, v) > got for s in fair)
            for v in rivals
        ]
    )
    belief = 0.3 / len(rivals) + 0.7 * likelihoods / likelihoods.sum()
    ours = sharing.Bargainer(OURS, counts=COUNTS, gamma=0.25, weight=0.7)
    ours.update([1, 1, 0], accepted=False)
    for split in SPLITS:
        assert ours.chance(split) == pytest.approx(belief @ [left(split, v) >= 5 for v in rivals])


def test_offers_run_out_against_a_rival_who_refuses_all():
    ours = sharing.Bargainer(OURS, counts=COUNTS, gamma=0)
    for _ in SPLITS:
        if (offer := ours.choose()) is not None:
            ours.update(offer, accepted=False)
    assert ours.choose() is None


def test_where_no_split_is_fair_none_passes():
    found = sharing.check([[1], [1]], [1], question="bargain")
    assert (found.passed, found.certificate.bound) == (False, None)
    assert sharing.Bargainer([1]).choose() is None


def test_an_impossible_deal_is_malformed():
    assert audit({"book": 2}).certificate.measure == "a malformed answer"


def test_a_saved_bargainer_carries_on(tmp_path):
    kept = sharing.Bargainer.load(Path(__file__).with_name("bargainer_format_1.json"))
    assert kept.choose() == haggle()[2]
    kept.update(kept.choose(), accepted=True)
    kept.save(tmp_path / "state.json")
    assert sharing.Bargainer.load(tmp_path / "state.json").deal == haggle()[2]
    with pytest.raises(InputError, match="damaged"):
        sharing.Bargainer.from_dict(kept.to_dict() | {"refused": [[9, 9, 9]]})


@pytest.mark.parametrize(
    ("values", "options", "said"),
    [
        ([1.5, 2], {}, "whole number"),
        ([0, 0], {}, "nothing"),
        ([1] * 40, {}, "ways"),
        ([1000] * 6, {}, "coarser"),
        (OURS, {"counts": {"cap": 2}}, "cap"),
        (OURS, {"weight": 2}, "weight"),
    ],
)
def test_bad_input_is_refused(values, options, said):
    with pytest.raises(InputError, match=said):
        sharing.Bargainer(values, **options)
