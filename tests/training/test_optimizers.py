import copy
import io
import math
from functools import partial

import numpy as np
import pytest
import torch
from torch import nn

from regretless import InputError
from regretless.training import LAMB, LARS, TVLARS

PAPER = partial(TVLARS, lr=2, total_steps=10)
RELEASED = partial(TVLARS, lr=2, preset="released")
every = pytest.mark.parametrize(
    "make",
    [partial(LARS, lr=2), PAPER, RELEASED, partial(LAMB, lr=0.1)],
    ids=["lars", "paper", "released", "lamb"],
)
# Enough of one shape to be stacked, odd ones, and some too large to share a batch.
SHAPES = [(3, 4), (3,)] * 9 + [(), (2, 3, 2, 2), (520, 510), (530, 510), (5, 1)]
FEW = SHAPES[:20]


def tensors(seed, shapes=FEW, dtype=torch.float64):
    rng = torch.Generator().manual_seed(seed)
    return [torch.randn(shape, generator=rng).to(dtype) for shape in shapes]


def model(shapes=FEW, dtype=torch.float64):
    return [nn.Parameter(tensor) for tensor in tensors(1000, shapes, dtype)]


def train(optimizer, params, steps, scale=1.0):
    for step in steps:
        grads = tensors(step, [param.shape for param in params])
        for param, grad in zip(params, grads, strict=True):
            param.grad = (scale * grad).to(param.dtype)
        optimizer.step()
    return params


def trained(make, steps=3, shapes=FEW, dtype=torch.float64, scale=1.0):
    params = model(shapes, dtype)
    return train(make(params), params, range(steps), scale)


def example(weights=((3.0, 4.0),), grad=((0.0, 2.0),), dtype=torch.float64):
    param = nn.Parameter(torch.tensor(weights, dtype=dtype))
    param.grad = torch.tensor(grad, dtype=dtype)
    return param


same = partial(torch.testing.assert_close, rtol=0, atol=0)
close = partial(torch.testing.assert_close, rtol=1e-11, atol=1e-12)


@pytest.mark.parametrize("copies", [1, 8])
@pytest.mark.parametrize(
    ("make", "path"),
    [
        (partial(LARS, lr=2, weight_decay=0), [(3, 3.99), (3, 3.971016)]),
        (partial(LARS, lr=2, weight_decay=0.5), [(2.996489, 3.990637)]),
        (partial(LARS, lr=2, weight_decay=0.5, denominator="sum"), [(2.996667, 3.991111)]),
        (
            partial(TVLARS, lr=2, weight_decay=0, steepness=math.log(3), delay=1, floor=0),
            [(3, 3.9925), (3, 3.983006)],
        ),
        (partial(RELEASED, weight_decay=0), [(3, 3.990917)]),
        (partial(LAMB, lr=0.1, weight_decay=0), [(3, 3.5)]),
    ],
)
def test_worked_steps(make, path, copies):
    params = [example() for _ in range(copies)]
    optimizer = make(params)
    for expected in path:
        optimizer.step()
        assert params[-1][0].tolist() == pytest.approx(expected, abs=1e-6)


def by_formula(rule, w, grads):
    norm, m, v = np.linalg.norm, 0, 0
    for t, g in enumerate(grads):
        if rule == "lamb":
            m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g**2
            u = m / (np.sqrt(v) + 1e-6) + 5e-4 * w
            w = w - 0.1 * min(norm(w), 10) / norm(u) * u
            continue
        u = g + 5e-4 * w
        q = norm(w) / norm(u)
        if rule == "released":
            q = min(norm(w), 10) / min(norm(u), 10) / (0.1 + math.exp(0.001 * (t + 1)))
        m = 0.9 * m + (0.001 * q * u if w.ndim > 1 else g)
        w = w - 2 * m * (1 / (1 + math.exp(t - 5)) + 0.001 if rule == "paper" else 1)
    return w


@every
def test_defaults_follow_the_formulas(make, request):
    grads = [tensors(step, SHAPES) for step in range(3)]
    pairs = zip(model(SHAPES), trained(make, 3, SHAPES), strict=True)
    for i, (start, end) in enumerate(pairs):
        history = [step[i].numpy() for step in grads]
        expected = by_formula(request.node.callspec.id, start.detach().numpy(), history)
        np.testing.assert_allclose(end.detach(), expected, rtol=0, atol=1e-11)


@pytest.mark.filterwarnings("ignore:.*torch.jit.*:DeprecationWarning")
@pytest.mark.parametrize(("decay", "denominator"), [(0, "update"), (0, "sum"), (0.1, "sum")])
def test_lars_equals_pytorch_optimizer(decay, denominator):
    import pytorch_optimizer

    ours = trained(partial(LARS, lr=2, weight_decay=decay, denominator=denominator), 50)
    close(ours, trained(partial(pytorch_optimizer.LARS, lr=2, weight_decay=decay), 50))


def test_phi_falls_between_its_limits_and_never_overflows():
    optimizer = TVLARS(model(), 1, alpha=2, floor=0.1, delay=20, steepness=0.2)
    values = [optimizer.phi(step) for step in range(60)]
    assert np.all(np.diff([0.6, *values, 0.1]) < 0)
    assert values[20] == pytest.approx(1 / 3 + 0.1)
    assert optimizer.phi(10**9) == 0.1
    optimizer.step()
    assert optimizer.phi() == values[1]


def test_a_flat_schedule_is_lars_at_half_the_rate():
    same(trained(partial(PAPER, steepness=0, floor=0)), trained(partial(LARS, lr=1)))


@pytest.mark.parametrize(
    ("make", "length"),
    [
        (partial(LARS, lr=2, momentum=0), 2 * 0.001 * 50),
        (partial(LAMB, lr=0.1), 0.1 * 10),
        (partial(LAMB, lr=0.1, max_weight_norm=None), 0.1 * 50),
    ],
)
def test_length_of_a_step(make, length):
    param = example([[30.0, 40.0]], [[7.0, -2.0]])
    make([param]).step()
    assert math.dist(param[0].tolist(), (30, 40)) == pytest.approx(length)


def test_the_scale_of_the_gradient_does_not_matter():
    make = partial(LARS, lr=2, weight_decay=0, exclude="none")
    shapes = FEW + [()] * 8
    close(trained(make, shapes=shapes, scale=1e6), trained(make, shapes=shapes))


def test_excluded_tensors_follow_sgd_at_their_own_rate():
    sgd = trained(partial(torch.optim.SGD, lr=0.02, momentum=0.9))
    make = partial(LARS, lr=2, weight_decay=0.3, excluded_lr_scale=0.01)
    close(trained(partial(make, exclude="all")), sgd)
    close(trained(make)[1:18:2], sgd[1:18:2])


def test_an_excluded_tensor_in_lamb_has_no_decay_or_trust_ratio():
    bias = example([3.0], [2.0])
    LAMB([bias], 0.1, weight_decay=0.5, exclude="1d").step()
    assert bias.item() == pytest.approx(3 - 0.1 * 0.2 / (math.sqrt(0.004) + 1e-6))


@every
@pytest.mark.parametrize("copies", [1, 8])
def test_zero_norms(make, copies):
    zero = [[0.0, 0.0]]
    params = [
        param
        for _ in range(copies)
        for param in (example(zero), example(grad=zero), example(zero, zero), example([[]], [[]]))
    ]
    make(params, weight_decay=0).step()
    assert -math.inf < params[0][0, 1] < 0
    assert [param.tolist() for param in params[1:3]] == [[[3, 4]], zero]


@every
def test_groups_are_independent_and_frozen_tensors_stay(make):
    params, frozen = model(), nn.Parameter(torch.ones(2, 2))
    own = {"lr": 0.03, "weight_decay": 0.2}
    train(
        make([{"params": [frozen, *params[:4]]}, {"params": params[4:], **own}]), params, range(3)
    )
    close(params[:4], trained(make)[:4])
    close(params[4:], trained(partial(make, **own))[4:])
    assert frozen.tolist() == [[1, 1], [1, 1]]


def test_a_late_group_joins_the_schedule():
    first, late = example(), example()
    optimizer = PAPER([first], weight_decay=0)
    for _ in range(5):
        optimizer.step()
    optimizer.add_param_group({"params": [late]})
    optimizer.step()
    assert late[0, 1].item() == pytest.approx(4 - 0.01 * 0.501)


@every
def test_closure_and_untouched_gradients(make):
    params = model(SHAPES)
    before = copy.deepcopy(params)

    def closure():
        loss = sum((param**2).sum() for param in params) / 2
        loss.backward()
        return loss

    assert make(params).step(closure) == sum((param**2).sum() for param in before) / 2
    same([param.grad for param in params], before)
    assert not torch.equal(params[0], before[0])


@every
def test_a_scheduler_a_tensor_rate_and_maximize(make):
    def halved(params):
        optimizer = make(params, lr=torch.tensor(0.5), maximize=True)
        torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: 0.5)
        return optimizer

    same(trained(halved, scale=-1), trained(partial(make, lr=0.25)))


@every
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16, torch.complex64])
def test_resumption_is_exact(make, dtype):
    params, file = model(dtype=dtype), io.BytesIO()
    optimizer = make(params, weight_decay=np.float64(0.01))
    train(optimizer, params, range(3))
    torch.save((params, optimizer.state_dict()), file)
    file.seek(0)
    restored, state = torch.load(file, weights_only=True)
    resumed = make(restored, lr=99)
    resumed.load_state_dict(state)
    resumed.load_state_dict(resumed.state_dict())
    twin = copy.deepcopy(optimizer)
    train(optimizer, params, range(3, 6))
    same(train(resumed, restored, range(3, 6)), params)
    same(train(twin, twin.param_groups[0]["params"], range(3, 6)), params)


def test_a_wrong_checkpoint_is_refused_and_changes_nothing():
    optimizer = LARS([example()], 2)
    wider = LARS([example([[1.0, 2, 3]], [[1.0, 2, 3]])], 5)
    wider.step()
    for other in (torch.optim.SGD([example()], 1), PAPER([example()]), LAMB([example()], 1)):
        with pytest.raises(InputError, match="not saved by LARS"):
            optimizer.load_state_dict(other.state_dict())
    with pytest.raises(InputError, match=r"shape \(1, 3\)"):
        optimizer.load_state_dict(wider.state_dict())
    assert optimizer.state_dict() == LARS([example()], 2).state_dict()


@every
def test_half_precision_beside_double_survives_a_norm_beyond_its_range(make):
    params = [example([[3.0, 4]], [[6e4, 6e4]], dtype) for dtype in (torch.half, torch.double)]
    make(params).step()
    assert params[0][0, 1] < 4
    same(params[0], params[1].half())


@every
def test_sparse_gradients_and_channels_last(make):
    plain = trained(make, 1, [(2, 3, 2, 2)] * 9 + [(4, 2)])
    params = model([param.shape for param in plain])
    for param, done in zip(params[:9], plain, strict=False):
        param.data = param.data.contiguous(memory_format=torch.channels_last)
        param.grad = done.grad.contiguous(memory_format=torch.channels_last)
    params[9].grad = plain[9].grad.to_sparse()
    make(params).step()
    close(params, plain)


@every
def test_a_step_never_reads_a_value_back_from_the_device(make):
    # Tensors on "meta" hold no values, so reading one raises.
    params = [nn.Parameter(torch.empty(shape, device="meta")) for shape in FEW]
    for param in params:
        param.grad = torch.empty_like(param)
    optimizer = make(params, diagnostics=True)
    optimizer.step()
    assert {b.device.type for state in optimizer.state.values() for b in state.values()} == {"meta"}


@pytest.mark.parametrize("copies", [1, 8])
@pytest.mark.parametrize(("denominator", "below"), [("update", math.hypot(1.5, 4)), ("sum", 4.5)])
def test_layer_norms_by_hand(copies, denominator, below):
    named = [("bias", example([1.0], [0.0])), *((f"w{i}", example()) for i in range(copies))]
    optimizer = PAPER(named, delay=0, weight_decay=0.5, denominator=denominator, diagnostics=True)
    assert optimizer.layer_norms() == []
    optimizer.step()
    bias, row, *_ = optimizer.layer_norms()
    assert (bias.name, bias.norm_ratio, bias.trust_ratio) == ("bias", math.inf, 1)
    expected = (0, "w0", 5, 2, math.hypot(1.5, 4), 2.5, 0.005 / below, 2 * 0.501)
    assert tuple(vars(row).values()) == pytest.approx(expected)


@every
def test_diagnostics_are_optional_and_change_nothing(make):
    same(trained(partial(make, diagnostics=True)), trained(make))
    with pytest.raises(InputError, match="diagnostics=True"):
        make(model()).layer_norms()


@pytest.mark.parametrize(
    ("make", "name", "value"),
    [
        (partial(LARS, lr=1), "lr", -1),
        (partial(LARS, lr=1), "lr", math.nan),
        (partial(LARS, lr=1), "momentum", 1),
        (partial(LARS, lr=1), "exclude", True),
        (partial(LARS, lr=1), "denominator", "both"),
        (partial(LAMB, lr=1), "betas", 0.9),
        (partial(LAMB, lr=1), "betas", (0.9, 1)),
        (partial(LAMB, lr=1), "eps", 0),
        (PAPER, "total_steps", None),
        (PAPER, "total_steps", 2.5),
        (PAPER, "preset", "code"),
        (PAPER, "alpha", 0),
    ],
)
def test_bad_settings_are_named(make, name, value):
    with pytest.raises(InputError, match=name):
        make(model(), **{name: value})
    with pytest.raises(InputError, match=name):
        make([{"params": model(), name: value}])
