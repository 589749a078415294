"""`regretless fewshot`."""

import time
from dataclasses import replace
from typing import Annotated, Literal

from cyclopts import Parameter

from regretless._cli.exits import Exit
from regretless._cli.terminal import SEE_ALL, counter_bar, say, show_table
from regretless._core.errors import number, require_extra, whole
from regretless._core.result import Result
from regretless._io import flags as options
from regretless._io.flags import Output, complain
from regretless._report.training import fewshot as words
from regretless.training._fewshot.comparison import FewShotComparison

_QUESTION = Parameter(group=options.QUESTION)
_SEARCH = Parameter(group=options.SEARCH)
_MOST_WARNINGS = 20


def fewshot(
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
    output: Output = Output(),
) -> int:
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
    started = time.perf_counter()
    number("--confidence", confidence, 0.5, 1, below=True)
    for flag, value, low in (("--shots", shots, 1), ("--regions", regions, 1), ("--seed", seed, 0)):
        if value is not None:
            whole(flag, value, low)
    output.prepare()
    require_extra("training", "torch", "transformers", "PIL")
    from regretless.training._fewshot.classifier import FewShotClassifier, method_named
    from regretless.training._fewshot.folders import embed_folders
    from regretless.training._fewshot.question import compare_few_shot

    settings = FewShotClassifier(method=method_named(method), n_regions=regions, distance=distance)
    folders = [real_dir, synthetic_dir, *([] if test is None else [test])]
    with counter_bar("images") as tick:
        (real, synthetic, *others), skipped = embed_folders(folders, backbone, device, tick)
    _warn(skipped)
    held_out = others[0] if others else None
    result = compare_few_shot(
        real,
        synthetic,
        test=held_out,
        shots=shots,
        classifier=settings,
        confidence=confidence,
        rng=seed,
    )
    notes = result.solution.notes
    found = replace(result.solution, notes=(*notes, *skipped))
    result = replace(result, solution=found, seconds=time.perf_counter() - started)
    output.deliver(
        result.to_dict,
        found._rows,
        lambda: _show(result, notes),
        lambda: words.page(result, real_dir, synthetic_dir, backbone),
    )
    return Exit.ANSWERED


def _warn(skipped: list[str]) -> None:
    for line in skipped[:_MOST_WARNINGS]:
        complain(line, "warning")
    if len(skipped) > _MOST_WARNINGS:
        complain(f"And {len(skipped) - _MOST_WARNINGS:,} more. {SEE_ALL}", "warning")


def _show(result: Result[FewShotComparison], notes: tuple[str, ...]) -> None:
    header, *rows = words.table(result.solution)
    show_table(header, rows, labels=1)
    say()
    for line in (words.setting(result.solution), *notes):
        say(line)
    say(f"{words.headline(result.solution)}. {words.evidence(result)}")
