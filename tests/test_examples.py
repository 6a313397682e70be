import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"
SPAM = runpy.run_path(str(EXAMPLES / "trec_spam.py"))
HAM = ["agenda", "budget", "lunch", "minutes", "draft", "review", "monday", "slides"]
OLD_SPAM = ["pills", "cheap", "pharmacy", "watches", "replica", "discount", "order", "dose"]
NEW_SPAM = ["stock", "soaring", "ticker", "invest", "profit", "alert", "shares", "tip"]


def errors_in(text):
    return {name: float(e) for name, e in re.findall(r"^  (\S.*?) +([\d.]+)%$", text, re.M)}


def run_script(name, monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")


def write_corpus(folder, spam_words, seed):
    rng, lines = np.random.default_rng(seed), ["spam ../data/deleted"]
    (folder / "data").mkdir(parents=True)
    (folder / "full").mkdir()
    for i, (label, words) in enumerate([("spam", spam_words), ("ham", HAM)] * 70):
        text = f"Subject: note\n\n{' '.join(rng.choice(words, 12))}\n" if i else ""
        (folder / "data" / f"{i}").write_text(text)
        lines.append(f"{label} ../data/{i}")
    (folder / "full" / "index").write_text("\n".join(lines))
    return folder


def test_spam_script_finds_the_new_spam(tmp_path, monkeypatch, capsys):
    folders = write_corpus(tmp_path / "a", OLD_SPAM, 0), write_corpus(tmp_path / "b", NEW_SPAM, 1)
    run_script("trec_spam.py", monkeypatch, *folders, "--sizes", 30, 80, 80, 40, "--pool-ham")
    printed = capsys.readouterr()
    errors = errors_in(printed.out)
    assert list(errors) == ["AutoAPU", "PURR", "PU2aPNU", "PU2wUU", "PUc", "PU"]
    assert max(errors["AutoAPU"], errors["PURR"]) <= 10
    assert "skipping 1 missing" in printed.err
    with pytest.raises(SystemExit, match="need 1000 messages of source spam, but there are 70"):
        run_script("trec_spam.py", monkeypatch, *folders)


@pytest.mark.parametrize(
    ("raw", "words"),
    [
        (b"", ""),
        (b"Subject: only this\nReceived: in 2005\n", "only this"),
        (b"Subject: caf\xe9\n\nna\xefve", "café naïve"),
        (b"Subject: =?nowhere?q?caf=C3=A9?=\n\n", "café"),
        (b"Subject: =?utf-8?b?a?=\n\nbody", "=?utf-8?b?a?= body"),
        (b"Content-Type: text/plain; charset=default\n\nhello", "hello"),
        (b"Content-Type: text/plain; charset=hex\n\nhello", "hello"),
        (b"Content-Type: text/plain; charset=utf-8\n\n\xe9t\xe9", "été"),
        (b"Content-Transfer-Encoding: base64\n\naGVsbG8", "hello"),
        (b"Content-Type: text/html\n\n<p>fish &amp;<br>chips</p>", "fish & chips"),
        (b"Content-Type: multipart/mixed; boundary=x\n\nno parts", "no parts"),
        (
            b"Content-Type: multipart/mixed; boundary=x\n\n--x\n\nkept\n"
            b"--x\nContent-Type: image/gif\n\nGIF89a\n--x--",
            "kept",
        ),
    ],
)
def test_broken_mail_gives_its_words(raw, words, tmp_path):
    (tmp_path / "message").write_bytes(raw)
    assert SPAM["read_message"](tmp_path / "message").split() == words.split()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_index_is_read_as_editors_save_it_and_a_bad_line_is_named(encoding, tmp_path):
    with pytest.raises(ValueError, match="Found no index"):
        SPAM["read_index"](tmp_path)
    for name in ("a b", "c"):
        (tmp_path / name).touch()
    (tmp_path / "index").write_bytes("Spam a b \r\n\r\nham\t.\\c\r\n".encode(encoding))
    assert SPAM["read_index"](tmp_path) == {"spam": [tmp_path / "a b"], "ham": [tmp_path / "c"]}
    (tmp_path / "index").write_text("ham c\njunk c\n", encoding)
    with pytest.raises(ValueError, match="line 2"):
        SPAM["read_index"](tmp_path)
