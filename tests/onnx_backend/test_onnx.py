"""The ONNX engine, translation without importing torch, and the standalone export."""

import shutil
import subprocess
import sys
import venv
from importlib.metadata import version
from pathlib import Path

import onnx
import pytest
import torch
from packaging.requirements import Requirement
from sacrebleu import corpus_bleu
from safetensors.numpy import load_file
from transformers import pipeline

import hf_xlnmt
from hf_xlnmt.corpora import SAMPLE
from hf_xlnmt.modeling.network.torch_engine import TorchEngine
from hf_xlnmt.onnx_backend.engine import OnnxEngine

RELEASED_MODEL = Path(__file__).parents[1] / "released/2-ngrams"
LINES = Path(SAMPLE, "test.dan").read_text("utf-8").splitlines()
TEXT = "\n".join([*LINES[:20], "", "- Zork bor i Visby, klokken 8:10. Min far er optaget.", "Москва"]) + "\n"
WITHOUT_TORCH = "import sys; sys.modules |= dict.fromkeys(['torch', 'transformers', 'onnx', 'datasets'])\n"


def run_python(script, *arguments, **options):
    command = [sys.executable, "-c", script, *arguments]
    process = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
    assert process.returncode == 0, process.stderr
    return process.stdout


def test_int8_translations_are_close_to_torch_translations(sde_directory):
    translator = pipeline("translation", model=str(sde_directory), src_lang="da", device="cpu").translator
    assert isinstance(translator.engine, OnnxEngine)
    int8_texts = [translation.text for translation in translator.translate(LINES)]
    translator.engine = TorchEngine(translator.model)
    fp32_texts = [translation.text for translation in translator.translate(LINES)]
    assert corpus_bleu(int8_texts, [fp32_texts]).score > 95


def test_scores_do_not_depend_on_batching(sde_directory):
    translator = hf_xlnmt.Translator(sde_directory, src_lang="da", device="cpu", split_sentences=False)
    lines = [*LINES[:30], " ".join(LINES[:4]), "Ja."]
    batched = translator.translate(lines, batch_size=32)
    unbatched = translator.translate(lines, batch_size=1)
    assert batched == unbatched
    expected_scores = [translation.score for translation in unbatched]
    assert [translation.score for translation in batched] == pytest.approx(expected_scores, abs=1e-5)


@pytest.mark.parametrize("change", ["in place", "through .data", "replaced", "hooked"])
def test_pipeline_reflects_changes_to_its_model(sde_directory, change):
    translate = pipeline("translation", model=str(sde_directory), src_lang="da", device="cpu", output_scores=True)
    original_score = translate(LINES[0])[0]["score"]
    layer = translate.model.decoder.exit
    if change == "replaced":
        layer.weight = torch.nn.Parameter(-layer.weight)
    elif change == "hooked":
        layer.register_forward_hook(lambda module, inputs, output: -output)
    elif change == "in place":
        layer.weight.detach().neg_()
    else:
        layer.weight.data.neg_()
    assert translate(LINES[0])[0]["score"] < original_score - 0.05


def test_failed_export_falls_back_to_torch(sde_directory, monkeypatch, caplog):
    monkeypatch.delattr(torch.onnx, "export")
    monkeypatch.setattr("hf_xlnmt.onnx_backend.from_torch.load_cached_graphs", lambda config: None)
    translate = pipeline("translation", model=str(sde_directory), src_lang="da", device="cpu")
    assert translate("Mikkel bor i Visby.") == [{"translation_text": "Mikkel lives in Visby."}]
    assert caplog.text.count("more slowly") == 1


def test_command_needs_no_torch_once_the_graphs_are_cached(sde_directory, cli):
    flags = ["translate", str(sde_directory), "--src_lang", "da", "--device", "cpu"]
    expected = cli(*flags, stdin=TEXT)
    assert run_python(f"{WITHOUT_TORCH}from hf_xlnmt.cli.main import main; main()", *flags, input=TEXT) == expected


@pytest.mark.parametrize(("model_fixture", "target_language"), [("sde_directory", "en"), ("aligned_directory", "de")])
def test_standalone_export_matches_the_command(model_fixture, target_language, request, cli, fails, tmp_path):
    model_directory = request.getfixturevalue(model_fixture)
    flags = ["--src_lang", "da", "--tgt_lang", target_language]
    assert "MB" in cli("export", model_directory, "--output_dir", tmp_path / "export")
    assert "already exists" in fails("export", model_directory, "--output_dir", tmp_path / "export")
    export_directory = shutil.move(tmp_path / "export", tmp_path / "moved export")
    home_directory = tmp_path / "home"
    home_directory.mkdir()

    script = "import runpy; runpy.run_path('translate.py'); print(sys.modules['hf_xlnmt'].__file__, end='')"
    environment = {"HOME": str(home_directory)}
    output = run_python(WITHOUT_TORCH + script, *flags, input=TEXT, cwd=export_directory, env=environment)
    expected_translation = cli("translate", model_directory, *flags, "--device", "cpu", stdin=TEXT)
    assert output == expected_translation + str(export_directory / "hf_xlnmt/__init__.py")
    assert not list(home_directory.iterdir()), "ONNX Runtime's telemetry is on"


def test_an_export_does_not_depend_on_the_exporting_machine(cli, tmp_path):
    cli("export", RELEASED_MODEL, "--output_dir", tmp_path)
    graphs = [onnx.load(path) for path in tmp_path.glob("model/*.onnx")]
    operator_sets = {(entry.domain, entry.version) for graph in graphs for entry in graph.opset_import}
    assert operator_sets == {("", 20), ("com.microsoft", 1)}
    assert {node.op_type for graph in graphs for node in graph.graph.node if node.domain} == {"MatMulIntegerToFloat"}
    requirements = map(Requirement, (tmp_path / "requirements.txt").read_text().splitlines())
    specifiers = {requirement.name: requirement.specifier for requirement in requirements}
    assert "1.23.2" in specifiers["onnxruntime"]  # the last version for macOS 13 on Intel
    for name, specifier in specifiers.items():
        assert version(name) in specifier


@pytest.mark.slow
def test_an_export_runs_on_its_oldest_requirements(cli, tmp_path):
    cli("export", RELEASED_MODEL, "--output_dir", tmp_path / "export")
    requirements = (tmp_path / "export/requirements.txt").read_text().replace(">=", "==").split()
    libraries = tmp_path / "libraries"
    install = ["-m", "pip", "install", "--only-binary=:all:", "--target", libraries, *requirements]
    venv.create(tmp_path / "venv", with_pip=True)
    interpreter = tmp_path / "venv/bin/python"
    subprocess.run([interpreter, *install], check=True)
    flags = ["--src_lang", "da", "--tgt_lang", "en"]
    script = [tmp_path / "export/translate.py", *flags]
    translation = subprocess.check_output(
        [interpreter, *script], input=TEXT, encoding="utf-8", env={"PYTHONPATH": str(libraries)}
    )
    assert translation == subprocess.check_output([sys.executable, *script], input=TEXT, encoding="utf-8")


def test_an_export_and_a_space_leave_out_an_unpruned_ngram_table(cli, tmp_path):
    cli("export", RELEASED_MODEL, "--output_dir", tmp_path / "export")
    cli("demo", RELEASED_MODEL, "--space_dir", tmp_path / "space")
    assert load_file(RELEASED_MODEL / "model.safetensors")["ngram_keys"].size
    for name in ("export/model/ngrams.safetensors", "space/model/model.safetensors"):
        assert not any(array.size for key, array in load_file(tmp_path / name).items() if key.startswith("ngram_"))
    vocabularies = {(tmp_path / name / "model/vocabulary.json").read_text("utf-8") for name in ("export", "space")}
    assert len(vocabularies) == 1  # pruned as `save_pretrained` prunes it


def test_export_names_a_missing_tracing_exporter(fails, monkeypatch, tmp_path):
    monkeypatch.delattr(torch.onnx, "export")
    monkeypatch.setattr("hf_xlnmt.onnx_backend.from_torch.load_cached_graphs", lambda config: None)
    message = fails("export", RELEASED_MODEL, "--output_dir", tmp_path / "export")
    assert "tracing ONNX exporter" in message and "pip install" in message
    assert not list(tmp_path.iterdir())


def test_export_rejects_a_contextual_model(fails, tmp_path):
    model_directory = Path(__file__).parents[1] / "released/1-contextual"
    assert "needs torch" in fails("export", model_directory, "--output_dir", tmp_path / "export")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "imports",
    [
        "import hf_xlnmt; assert 'torch' not in sys.modules",
        pytest.param("import transformers, hf_xlnmt", marks=pytest.mark.slow),
        pytest.param("import hf_xlnmt, evaluate", marks=pytest.mark.slow),
        "import hf_xlnmt.modeling.network.encoder",
    ],
)
def test_pipeline_is_registered_in_any_import_order(sde_directory, imports):
    script = "from transformers import pipeline; print(type(pipeline('translation', sys.argv[1])).__module__)"
    pipeline_module = run_python(f"import sys; {imports}; {script}", sde_directory)
    assert pipeline_module == "hf_xlnmt.modeling.hf.pipeline_xlnmt\n"
