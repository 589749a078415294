"""Graphons, kernels and spectra, against worked values and finite networks."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

from regretless import InputError, training

B = np.array([[0.1, 0.3], [0.3, 0.9]])
X = np.sqrt(2) * np.eye(2)
FORMS = ("paper", "masked")


@pytest.mark.parametrize(
    ("graphons", "paper", "masked", "paths"),
    [
        ([1, 1, 1], (0.75, 0.171427), (0.75, 0.171427), 1),
        ([0.5, 0.5, 0.5], (0.1875, 0.042857), (0.09375, 0.021428), 0.125),
        ([1, B, 1], (0.45, 0.097367), (0.3, 0.068571), 0.4),
        ([[[0.2], [0.6]], B, [[0.2, 0.6]]], (0.14, 0.032366), (0.075, 0.017143), 0.1),
    ],
)
def test_worked_values(graphons, paper, masked, paths):
    assert training.graphon_ntk(X, graphons)[0] == pytest.approx(paper, abs=1e-6)
    assert training.graphon_ntk(X, graphons, form="masked")[0] == pytest.approx(masked, abs=1e-6)
    assert training.path_density(graphons) == pytest.approx(paths)


@pytest.mark.parametrize("form", FORMS)
def test_wide_networks_approach_the_limit(form):
    rng = np.random.default_rng(0)
    x, shapes = rng.normal(size=(16, 10)), [(1024, 10), (1024, 1024), (1, 1024)]
    graphons = [rng.random(shape) for shape in ((4, 4), (4, 4), (1, 4))]
    mean = 0
    for _ in range(8):
        masks = [training.sample_mask(g, s, rng=rng) for g, s in zip(graphons, shapes, strict=True)]
        mean += training.finite_ntk(x, [rng.normal(size=s) for s in shapes], masks, form=form) / 8
    limit = training.graphon_ntk(x, graphons, form=form)
    assert np.linalg.norm(mean - limit) < 0.1 * np.linalg.norm(limit)


@pytest.mark.parametrize("form", FORMS)
def test_the_shortcut_equals_the_recursion_even_with_dead_cells(form):
    rng = np.random.default_rng(1)
    x, first = rng.normal(size=(300, 6)), np.repeat([[0.0], [0.3], [0.9]], 2, axis=1)
    x[5] = 0
    rest = [rng.random((4, 3)), rng.random((2, 4))]
    general = training.graphon_ntk(x, [first * [1, 1 - 1e-12], *rest], form=form)
    assert general == pytest.approx(training.graphon_ntk(x, [first, *rest], form=form), abs=1e-7)


def test_many_inputs_fit_in_memory_and_cells_can_be_renamed():
    rng = np.random.default_rng(2)
    x, first, last = rng.normal(size=(1024, 64)), rng.random((64, 64)), rng.random((1, 64))
    tracemalloc.start()
    kernel = training.graphon_ntk(x, [first, last])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e8
    assert (kernel == kernel.T).all()
    assert np.linalg.eigvalsh(kernel)[0] > 0
    order = rng.permutation(64)
    renamed = training.graphon_ntk(x[::20], [first[order], last[:, order]])
    assert renamed == pytest.approx(kernel[::20, ::20], abs=1e-7)


def test_spectral_metrics():
    found = training.spectral_metrics(np.diag(1 / np.arange(1, 9)))
    metrics = found.decay, found.effective_rank, found.gap, found.energy
    assert metrics == pytest.approx((1, 2.717857, 2, 0.840123), abs=1e-6)
    assert training.spectral_metrics(np.zeros((3, 3))).energy is None
    assert training.spectral_metrics(np.ones((3, 3))).gap is None


def test_a_graphon_is_recovered_from_its_shuffled_masks():
    rng = np.random.default_rng(3)
    masks = [rng.permutation(training.sample_mask(B, (200, 300), rng=rng)) for _ in range(3)]
    found = training.estimate_graphon(*masks, resolution=2)
    assert found == pytest.approx(B, abs=0.01)
    assert found.mean() == pytest.approx(np.mean(masks))
    assert training.sample_mask(B, (1, 2, 100, 100)).mean() == pytest.approx(0.4, abs=0.02)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: training.graphon_ntk(X, [np.ones((2, 2, 3, 3))]), "chain of linear layers"),
        (lambda: training.graphon_ntk(X, object()), "compare_masks"),
        (lambda: training.graphon_ntk(X, [B, np.ones((1, 3))]), "2 rows but"),
        (lambda: training.graphon_ntk(X, [2]), "between 0 and 1"),
        (lambda: training.graphon_ntk(X * np.nan, [1]), "NaN"),
        (lambda: training.graphon_ntk(X, [1], form="other"), "form must"),
        (lambda: training.finite_ntk(X, [B], [B]), "only 0 and 1"),
        (lambda: training.estimate_graphon([B, B]), "as an argument"),
        (lambda: training.spectral_metrics([[1, 2], [2, 1]]), "negative eigenvalue"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_the_kernel_needs_no_torch():
    code = (
        "import sys; from regretless import training as t; "
        "t.spectral_metrics(t.graphon_ntk([[1.0]], [t.estimate_graphon([[1]])])); "
        "print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
