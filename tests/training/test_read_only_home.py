"""Training needs no writable home directory."""

from pathlib import Path

from toy import SMALL_NETWORK

import hf_xlnmt


def test_training_runs_without_a_writable_cache(cli, toy, tmp_path, monkeypatch):
    home = Path("/dev/null/home")  # which even root cannot create
    monkeypatch.setattr("huggingface_hub.utils._cache_assets.HF_ASSETS_CACHE", home)
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", home)
    monkeypatch.setattr("evaluate.config.HF_METRICS_CACHE", home)
    monkeypatch.setattr("hf_xlnmt.cache.MIN_CACHED_PAIRS", 1)
    flags = ["--data", toy / "text", "--pairs", "deu-eng", *SMALL_NETWORK, "--max_steps", 1]
    cli("train", *flags, "--output_dir", tmp_path)
    assert hf_xlnmt.Translator(tmp_path).resolve_direction() == ("deu", "eng")
