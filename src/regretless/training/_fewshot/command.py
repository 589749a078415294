"""`regretless fewshot`. Its help loads without PyTorch."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from regretless._core.clock import OutOfTime
from regretless._core.errors import number, require_extra, whole
from regretless._core.question import choose
from regretless._core.result import Result
from regretless._core.run import Run
from regretless._io.flags import QUESTION, SEARCH, Job
from regretless.training._fewshot import METHODS
from regretless.training._fewshot.model import FewShotComparison

_QUESTION = Parameter(group=QUESTION)
_SEARCH = Parameter(group=SEARCH)


def command(
    real_dir: str,
    synthetic_dir: str,
    /,
    *,
    backbone: Annotated[str, _QUESTION],
    test: Annotated[str | None, _QUESTION] = None,
    shots: Annotated[int | None, _QUESTION] = None,
    confidence: Annotated[float, _QUESTION] = 0.95,
    method: Annotated[str, _SEARCH] = "auto",
    distance: Annotated[Literal["l2", "mse"], _SEARCH] = "l2",
    regions: Annotated[int | None, _SEARCH] = None,
    device: Annotated[str, _SEARCH] = "cpu",
    seed: Annotated[int, _SEARCH] = 0,
) -> Job:
    """Say whether synthetic images improve a classifier that has only a few real ones.

    Each folder has a subfolder for each class, as in real/cat/1.jpg. Three classifiers are trained
    (real only, pooled, and with penalties on the gap between the two kinds) and scored on
    held-out real images.

    Parameters
    ----------
    real_dir
        The real images.
    synthetic_dir
        The generated images.
    backbone
        The frozen model: a folder, or a name on the Hugging Face Hub, such as
        facebook/dinov2-small. Its weights must be safetensors.
    test
        Other real images to score on. Without it, part of the real ones is held out.
    shots
        Train on this many real images of each class. By default half, or all with --test.
    confidence
        The level of the intervals. The default is 0.95.
    method
        protoaug (the default) clusters once; protoaug_light does so batch by batch.
    distance
        How the penalties compare logits. The default is l2.
    regions
        The number of clusters. The default is twice the number of classes.
    device
        Where the backbone runs, such as cuda. The default is cpu.
    seed
        Fixes the split and the training.
    """
    number("--confidence", confidence, 0.5, 1, below=True)
    for flag, value, low in (("--shots", shots, 1), ("--regions", regions, 1), ("--seed", seed, 0)):
        if value is not None:
            whole(flag, value, low)
    method = next(choose(METHODS, method)).name
    require_extra("training", "torch", "transformers", "PIL")
    from regretless.training._fewshot.classifier import FewShotClassifier
    from regretless.training._fewshot.comparing import compare_few_shot
    from regretless.training._fewshot.images import embed_folders

    settings = FewShotClassifier(method=method, n_regions=regions, distance=distance)
    folders = [real_dir, synthetic_dir, *([] if test is None else [test])]

    def ask(**limits: Any) -> Result[FewShotComparison]:
        run = Run("compare_few_shot", "embedding", **limits)
        with run.spending():
            (real, synthetic, *others), skipped = embed_folders(folders, backbone, device, run)
        if run.stopped_by:
            raise OutOfTime(f"{run.stopped_by} came after {run.done:,} of the images.")
        result = compare_few_shot(
            real,
            synthetic,
            test=others[0] if others else None,
            shots=shots,
            classifier=settings,
            confidence=confidence,
            time_limit=run.left(),
            progress=limits["progress"],
            rng=seed,
        )
        found = replace(result.solution, notes=(*result.solution.notes, *skipped))
        return replace(result, solution=found, seconds=run.seconds)

    read = f"The synthetic images are those of {synthetic_dir}. The frozen backbone is {backbone}."
    return Job(ask, notes=[read], stops=(OutOfTime,))
