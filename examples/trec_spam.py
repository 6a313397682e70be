"""Hammoudeh and Lowd's spam experiment: learn this year's spam from an earlier year's.

Each corpus is a folder in the TREC layout: a file `index` or `full/index`, whose lines read
`spam PATH` or `ham PATH`, with each PATH relative to that file. The labels serve only to draw the
sets and to score the results.

Two corpora differ in their ham too, which breaks the assumption that only the positives shift.
`--pool-ham` restores it.
"""

import argparse
import codecs
import email
import email.errors
import email.header
import html
import re
import sys
from collections import Counter
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

import apu_sklearn as apu
from apu_sklearn.diagnostics import check_assumptions
from apu_sklearn.pipeline import make_pipeline

Corpus = dict[str, list[Path]]


def read_index(folder: Path) -> Corpus:
    """Return the paths of the spam and of the ham."""
    places = (folder, folder / "index", folder / "full" / "index")
    index = next((place for place in places if place.is_file()), None)
    if index is None:
        raise ValueError(f"Found no index or full/index in {folder}. Pass an unpacked corpus.")
    raw = index.read_bytes()
    is_wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    lines = raw.decode("utf-16" if is_wide else "utf-8-sig", "surrogateescape").splitlines()
    labels: dict[Path, str] = {}
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        label, *rest = line.split(maxsplit=1)
        if label.lower() not in ("spam", "ham") or not rest:
            raise ValueError(f"{index}, line {number}: expected 'spam PATH' or 'ham PATH'.")
        labels[index.parent / rest[0].strip().replace("\\", "/")] = label.lower()
    corpus: Corpus = {"spam": [], "ham": []}
    for path in filter(Path.is_file, labels):
        corpus[labels[path]].append(path)
    # Virus scanners delete some of the spam.
    if missing := len(labels) - sum(map(len, corpus.values())):
        print(f"{index}: skipping {missing} missing messages", file=sys.stderr)
    return corpus


def decode(data: bytes | str, charset: str | None) -> str:
    """Decode text whose declared charset may be absent, unknown or wrong."""
    if isinstance(data, str):
        return data
    for encoding in (charset or "ascii", "utf-8"):
        try:
            return data.decode(encoding)
        except (LookupError, ValueError):
            continue
    return data.decode("latin-1")


def read_message(path: Path) -> str:
    """Return the subject and the text parts. Other headers would give the year away."""
    message = email.message_from_bytes(path.read_bytes())
    subject = message.get("subject", "")
    try:
        texts = [decode(*piece) for piece in email.header.decode_header(subject)]
    except email.errors.HeaderParseError:
        texts = [str(subject)]
    for part in message.walk():
        # A multipart whose boundary is broken holds its text unsplit.
        if not part.is_multipart() and part.get_content_maintype() in ("text", "multipart"):
            text = decode(part.get_payload(decode=True) or b"", part.get_content_charset())
            is_html = part.get_content_subtype() == "html"
            texts.append(html.unescape(re.sub(r"<[^<>]*>", " ", text)) if is_html else text)
    return " ".join(texts)


def draw_sets(args: argparse.Namespace) -> list[tuple[list[str], np.ndarray]]:
    """Return the messages and labels of P, U_tr, U_te and a test set. No file is used twice."""
    pools = {
        f"{domain} {label}": paths
        for domain in ("source", "target")
        for label, paths in read_index(getattr(args, domain)).items()
    }
    hams = ["source ham", "target ham"]
    if args.pool_ham:
        pools["ham"], hams = [path for name in hams for path in pools[name]], ["ham", "ham"]
    plan = []
    for n, prior, spam, ham in zip(
        args.sizes,
        (1, args.prior_tr, args.prior_te, args.prior_te),
        ("source spam", "source spam", "target spam", "target spam"),
        np.repeat(hams, 2).tolist(),
        strict=True,
    ):
        plan.append(Counter({spam: round(n * prior), ham: n - round(n * prior)}))
    for name, count in sum(plan, Counter()).items():
        if count > len(pools[name]):
            raise ValueError(
                f"The sets need {count} messages of {name}, but there are {len(pools[name])}. "
                "Lower --sizes."
            )
    rng = np.random.default_rng(args.seed)
    for paths in pools.values():
        rng.shuffle(paths)
    return [
        (
            [read_message(pools[name].pop()) for name in counts.elements()],
            np.repeat([1, 0], list(counts.values())),
        )
        for counts in plan
    ]


def run(args: argparse.Namespace) -> None:
    """Print each method's error, and whether the assumption seems to hold."""
    (P, _), (U_tr, _), (U_te, _), (X_test, y_test) = draw_sets(args)
    seed = {"random_state": args.seed}
    both = {"prior_tr": args.prior_tr, "prior_te": args.prior_te, **seed}
    methods = {
        "AutoAPU": apu.AutoAPUClassifier(**both),
        "PURR": apu.PURRClassifier(**both),
        "PU2aPNU": apu.PU2aPNUClassifier(**both),
        "PU2wUU": apu.PU2wUUClassifier(**both),
        "PUc": apu.PUcClassifier(prior_tr=args.prior_tr, **seed),
        "PU": apu.PUClassifier(prior=args.prior_tr, **seed),
    }
    words = TfidfVectorizer(sublinear_tf=True, min_df=2, dtype=np.float32)
    print(f"Error on {len(X_test)} new target messages:")
    for name, classifier in methods.items():
        sets = (P, U_tr) if name == "PU" else (P, U_tr, U_te)
        model = make_pipeline(words, classifier).fit(*sets)
        print(f"  {name:8} {1 - model.score(X_test, y_test):6.1%}", flush=True)
    words.fit(P + U_tr + U_te)
    print(check_assumptions(*map(words.transform, (P, U_tr, U_te)), **both))


def main() -> None:
    """Read the command line and run."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="the earlier corpus, such as trec05p-1")
    parser.add_argument("target", type=Path, help="the later corpus, such as trec07p")
    parser.add_argument(
        "--sizes",
        type=int,
        nargs=4,
        default=[500, 1000, 1000, 2000],
        metavar=("P", "U_TR", "U_TE", "TEST"),
        help="the number of messages in each set (default: %(default)s)",
    )
    parser.add_argument("--prior-tr", type=float, default=0.5, help="the share of spam in U_tr")
    parser.add_argument("--prior-te", type=float, default=0.5, help="the share of spam in U_te")
    parser.add_argument(
        "--pool-ham",
        action="store_true",
        help="draw all ham from both corpora together, so that only the spam shifts",
    )
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if not (0 < args.prior_tr < 1 and 0 < args.prior_te < 1):
        parser.error("--prior-tr and --prior-te are shares, between 0 and 1")
    if min(args.sizes) < 1:
        parser.error("--sizes must all be positive")
    try:
        run(args)
    except (OSError, ValueError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
