import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from hf_xlnmt.vectors import load_language_vectors

VEC_CONTENT = b"100 2\n" + b"".join(b"w%d 0.5 0.%d5 \n" % (row, row) for row in range(100))


@pytest.fixture
def mirror(monkeypatch):
    class MirrorHandler(BaseHTTPRequestHandler):
        body = VEC_CONTENT
        content_length = len(VEC_CONTENT)
        request_count = 0

        def do_GET(self):
            MirrorHandler.request_count += 1
            self.send_response(200 if self.path in ("/wiki.sv.align.vec", "/wiki.no.align.vec") else 403)
            if self.content_length:
                self.send_header("Content-Length", str(self.content_length))
            self.end_headers()
            self.wfile.write(self.body)

    with HTTPServer(("127.0.0.1", 0), MirrorHandler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("HF_XLNMT_FASTTEXT_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield MirrorHandler
        server.shutdown()


def test_cached_download_is_reused_for_smaller_limits(mirror):
    word_counts = [
        len(load_language_vectors("fasttext", "swe", limit=limit)[1].words) for limit in (20, 10, 20, 500, 60)
    ]
    assert word_counts == [20, 10, 20, 100, 60]
    assert mirror.request_count == 2


def test_download_stops_at_the_limit(mirror):
    mirror.body = VEC_CONTENT[:200]
    space, vectors = load_language_vectors("fasttext", "nob", limit=3)
    assert (space.name, vectors.words) == ("fasttext", ["w0", "w1", "w2"])


def test_all_rows_are_read_when_the_header_count_is_too_high(mirror):
    mirror.body = b"9" + VEC_CONTENT[1:]
    assert len(load_language_vectors("fasttext", "swe")[1].words) == 100


@pytest.mark.parametrize("content_length", [len(VEC_CONTENT), None])
@pytest.mark.parametrize(
    "body", [VEC_CONTENT[:-3], VEC_CONTENT[: VEC_CONTENT.index(b"w50")], b"<html>Sign in</html>", b""]
)
def test_failed_download_leaves_no_cache_file(mirror, cache_directory, body, content_length):
    mirror.body = body
    mirror.content_length = content_length
    with pytest.raises(OSError, match="Could not download"):
        load_language_vectors("fasttext", "swe")
    assert not list(cache_directory.rglob("*.vec"))


def test_unavailable_language_raises_value_error(mirror):
    with pytest.raises(ValueError, match="no aligned vectors for glg"):
        load_language_vectors("fasttext", "glg")
