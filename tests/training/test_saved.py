"""Files that release 1 wrote. They are never written again: later releases must still use them."""

from pathlib import Path

import pytest

from regretless import InputError, training

torch = pytest.importorskip("torch")

SAVED = Path(__file__).parent / "saved"


def descend(weights, optimizer, steps):
    for _ in range(steps):
        weights.grad = weights.detach().cos()
        optimizer.step()


def start(name, **settings):
    weights = torch.arange(6.0).view(2, 3).requires_grad_()
    schedule = {"total_steps": 6} if name == "TVLARS" else {}
    return weights, getattr(training, name)([weights], **schedule, **settings)


@pytest.mark.parametrize("name", ["LARS", "LAMB", "TVLARS"])
def test_a_checkpoint_resumes_as_if_never_stopped(name):
    unbroken = start(name, lr=0.5)
    descend(*unbroken, 6)
    saved = torch.load(SAVED / f"{name.lower()}_after_3_steps.pt", weights_only=True)
    weights, optimizer = start(name, lr=9)
    weights.detach().copy_(saved["weights"])
    optimizer.load_state_dict(saved["optimizer"])
    descend(weights, optimizer, 3)
    torch.testing.assert_close(weights, unbroken[0])
    saved["optimizer"]["param_groups"][0]["version"] = 2
    with pytest.raises(InputError, match="Upgrade regretless"):
        optimizer.load_state_dict(saved["optimizer"])


@pytest.mark.parametrize("suffix", [".pt", ".safetensors", ".npz"])
def test_a_pruned_model_gives_its_masks(suffix):
    """From `regretless masks 4,5,2 --sparsity 50% --save FILE`."""
    masks = training.read_masks(SAVED / f"pruned{suffix}")
    model = torch.nn.Sequential(torch.nn.Linear(4, 5), torch.nn.ReLU(), torch.nn.Linear(5, 2))
    training.apply_masks(model, masks)
    assert int(model[0].weight_mask.sum() + model[2].weight_mask.sum()) == 15


def test_a_partition_keeps_its_regions():
    """It was fitted to the points 0, 1, 10 and 11."""
    partition = training.PrototypePartition(2, 1)
    partition.load_state_dict(torch.load(SAVED / "partition.pt", weights_only=True))
    regions = partition(torch.tensor([[5.0], [6.0]]))
    assert partition.prototypes[regions].flatten().tolist() == [0.5, 10.5]
