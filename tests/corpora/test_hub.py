"""Hub datasets, served on loopback. The Hub's address is fixed at import, so one child process loads them all."""

import hashlib
import io
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

CLIENT = """
import json, sys
import datasets
from hf_xlnmt.corpora import load_corpus

datasets.config.USE_PARQUET_EXPORT = False  # it would ask a second host, the dataset viewer's

def try_load(data, *pairs):
    try:
        corpus = load_corpus(data, pairs)
        return {"train": corpus.train.to_list(), "dev": list(corpus.dev["source"]), "report": corpus.report}
    except (OSError, ValueError) as error:
        return str(error)

print(json.dumps({case: try_load(*case.split()) for case in sys.argv[1:]}))
"""


def serialize_parquet(*rows):
    data = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(list(rows)), data)
    return data.getvalue()


def create_talk(**texts):
    return {"translations": {"language": list(texts), "translation": list(texts.values())}, "talk_name": "talk"}


CONFIGURATIONS = [{"config_name": pair, "data_dir": pair} for pair in ("en-gl", "en-pt")]
REPOSITORIES = {
    "neulab/ted_multi": {
        "plain_text/train/0000.parquet": serialize_parquet(
            create_talk(en="It &apos;s", gl="É"),
            create_talk(en="Two", pt="Dois"),
            create_talk(en="Three", gl="__NULL__"),
        ),
        "plain_text/validation/0000.parquet": serialize_parquet(create_talk(en="Dev", gl="Proba")),
    },
    "someone/script": {"script.py": b"raise SystemExit"},
    "someone/books": {
        "README.md": f"---\nconfigs: {json.dumps(CONFIGURATIONS)}\n---\n".encode(),
        "en-gl/train.parquet": serialize_parquet({"id": "0", "translation": {"en": "Book", "gl": "Libro"}}),
        "en-pt/train.parquet": serialize_parquet({"id": "0", "translation": {"en": "Book", "pt": "Livro"}}),
    },
}
COMMIT = "a" * 40


def list_entries(files):
    directories = {name[:index] for name in files for index, character in enumerate(name) if character == "/"}
    return [{"type": "directory", "path": name, "oid": COMMIT} for name in directories] + [
        {"type": "file", "path": name, "oid": COMMIT, "size": len(data)} for name, data in files.items()
    ]


class MockHubHandler(BaseHTTPRequestHandler):
    def handle_request(self):
        url = urlsplit(self.path)
        request = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        parts = [unquote(part) for part in url.path.removeprefix("/api").removeprefix("/datasets/").split("/")]
        repository = "/".join(parts[:2])
        action = "".join(parts[2:3])
        path = "/".join(parts[4:])
        files = REPOSITORIES.get(repository)
        if files is None or (action == "resolve" and path not in files):
            return self.send_reply(404, b"", {"X-Error-Code": "EntryNotFound" if files else "RepoNotFound"})
        if action == "resolve":
            return self.send_reply(200, files[path], {"ETag": hashlib.sha1(files[path]).hexdigest()})
        if action == "tree":
            is_recursive = "recursive=true" in url.query.lower()
            descendants = [
                entry for entry in list_entries(files) if entry["path"].startswith(f"{path}/" if path else "")
            ]
            body = [entry for entry in descendants if is_recursive or entry["path"].rpartition("/")[0] == path]
        elif action == "paths-info":
            body = [entry for entry in list_entries(files) if entry["path"] in parse_qs(request).get("paths", [])]
        else:
            body = {"id": repository, "sha": COMMIT, "siblings": [{"rfilename": name} for name in files]}
        return self.send_reply(200, json.dumps(body).encode(), {})

    def send_reply(self, status, body, headers):
        self.send_response(status)
        for name, value in {"X-Repo-Commit": COMMIT, "Content-Length": len(body), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_GET = do_HEAD = do_POST = handle_request


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    cases = ["ted gl-en", "someone/books gl-en", "someone/books:en-pt", "someone/books", "someone/absent"]
    cases += ["someone/script"]
    home = tmp_path_factory.mktemp("hub")
    with ThreadingHTTPServer(("127.0.0.1", 0), MockHubHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")} | {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(home),
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_UPDATE_DOWNLOAD_COUNTS": "0",
            "NO_PROXY": "127.0.0.1",
            "TRANSFORMERS_OFFLINE": "0",
            "USE_TORCH": "0",
        }
        child = subprocess.run([sys.executable, "-c", CLIENT, *cases], env=environment, cwd=home, capture_output=True)
        server.shutdown()
    command = [sys.executable, "-c", CLIENT, "someone/books en-gl"]
    offline = subprocess.run(command, env=environment | {"HF_HUB_OFFLINE": "1"}, cwd=home, capture_output=True)
    assert child.returncode == offline.returncode == 0, (child.stderr + offline.stderr).decode()
    return json.loads(child.stdout) | json.loads(offline.stdout)


def test_ted_loads_from_its_parquet_revision(results):
    assert results["ted gl-en"] == {
        "train": [{"source": "É", "target": "It 's", "src_lang": "glg", "tgt_lang": "eng"}],
        "dev": ["Proba"],
        "report": ["glg-eng: 1 train, 1 dev, 0 test pairs; dropped from train: 2 untranslated."],
    }


def test_configuration_is_selected_by_pair_or_by_name(results):
    assert results["someone/books gl-en"]["train"][0]["source"] == "Libro"
    assert results["someone/books:en-pt"]["train"][0]["target"] == "Livro"
    assert "2 configurations (en-gl, en-pt)" in results["someone/books"]


def test_cached_dataset_loads_offline(results):
    assert results["someone/books en-gl"]["train"][0]["target"] == "Libro"


def test_missing_or_script_dataset_raises_a_clear_error(results):
    assert "needs a loading script" in results["someone/script"]
    assert results["someone/absent"].startswith("someone/absent is not a local file or directory, and did not load")
