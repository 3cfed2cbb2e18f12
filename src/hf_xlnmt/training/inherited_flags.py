"""Which flags of `Seq2SeqTrainingArguments` training supports. Any other is rejected by name, never ignored."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from transformers import Seq2SeqTrainingArguments

from hf_xlnmt.parameters import check_choice

_SUPPORTED_FLAGS = """
    output_dir resume_from_checkpoint seed data_seed full_determinism use_cpu local_rank bf16 fp16 tf32
    per_device_train_batch_size per_device_eval_batch_size gradient_accumulation_steps num_train_epochs max_steps
    learning_rate lr_scheduler_kwargs warmup_steps weight_decay adam_beta1 adam_beta2 adam_epsilon max_grad_norm
    label_smoothing_factor eval_strategy eval_steps metric_for_best_model generation_max_length generation_num_beams
    save_steps save_total_limit logging_strategy logging_steps logging_first_step log_level log_level_replica
    report_to run_name project trackio_space_id trackio_bucket_id trackio_static_space_id torch_empty_cache_steps
    push_to_hub hub_model_id hub_private_repo hub_token dataloader_num_workers
    ddp_find_unused_parameters ddp_broadcast_buffers ddp_bucket_cap_mb ddp_backend ddp_timeout
""".split()  # noqa: SIM905

# Flags that support only some of their values.
SUPPORTED_VALUES: dict[str, tuple[Any, ...]] = {
    "optim": ("adamw_torch_fused", "adamw_torch", "adafactor", "adagrad", "rmsprop", "sgd"),
    "lr_scheduler_type": (
        "linear",
        "cosine",
        "cosine_with_restarts",
        "polynomial",
        "constant",
        "constant_with_warmup",
        "inverse_sqrt",
        "cosine_with_min_lr",
        "reduce_lr_on_plateau",
    ),
    "save_strategy": ("steps", "epoch"),
    # Every run behaves as these values request, so scripts that pass them work unchanged.
    "do_train": (True,),
    "do_eval": (True,),
    "do_predict": (True,),
    "predict_with_generate": (True,),
    "load_best_model_at_end": (True,),
    "greater_is_better": (True,),
    "remove_unused_columns": (False,),
}

_INHERITED_DEFAULTS = {field.name: field.default for field in fields(Seq2SeqTrainingArguments)}
UNSUPPORTED_FLAGS = _INHERITED_DEFAULTS.keys() - {*_SUPPORTED_FLAGS, *SUPPORTED_VALUES}


def check_inherited_flags(settings: Mapping[str, Any]) -> None:
    """Raise `ValueError` for an unsupported flag or value. An unsupported flag set to its default is accepted."""
    for name, value in settings.items():
        if name in SUPPORTED_VALUES:
            check_choice(f"--{name}", value, SUPPORTED_VALUES[name])
        if name in UNSUPPORTED_FLAGS and value != _INHERITED_DEFAULTS[name]:
            raise ValueError(f"hf-xlnmt does not support the transformers option --{name}. Leave it out.")
