"""`train`."""

from typing import Any

from hf_xlnmt.api.publishing import push
from hf_xlnmt.training.recipe import create_recipe
from hf_xlnmt.training.run import Run, run_recipe


def train(data: Any = None, *, callbacks: Any = None, **settings: Any) -> Run:
    """Train a model, score it on held-out text, and save it in `output_dir`.

    Args:
        data: A path, a `Dataset` or a `DatasetDict`, or a list of them. Without it, the quick start runs.
        callbacks: A list of transformers' `TrainerCallback`s. If one stops training, the run finishes at that step.
        **settings: The flags of `hf-xlnmt train`, such as `pairs=["mad-ind"]`, `max_minutes=3` or `recipe="sde"`.

    Returns:
        The output directory, statistics, scores and example translations of the run.
    """
    recipe = create_recipe(settings | {"data": data})
    run = run_recipe(recipe, callbacks=callbacks or ())
    if recipe.hub_repository and run.results:
        is_public = recipe.training.hub_private_repo is False
        run.address = push(run.output_dir, recipe.hub_repository, public=is_public).address
    return run
