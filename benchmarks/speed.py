"""Sentences a second on the 14res test sentences. Run it on an idle machine."""

import json
import shlex
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import onnx
import typer
from records import aste_v2
from spacy.language import Language
from timing import seconds

from spacy_aste.formats import read_docs
from spacy_aste.hardware import usable_threads
from spacy_aste.loading import aste_pipe, load_pipeline
from spacy_aste.networks.int8_graph import GRAPH, open_session
from spacy_aste.networks.int8_network import Int8Network
from spacy_aste.sentences import split


def bare_encoder(nlp: Language, texts: list[str]) -> dict[str, Callable[[], object]]:
    """The graph cut off after the transformer, on ready-made batches without padding."""
    network = aste_pipe(nlp).model.network
    assert isinstance(network, Int8Network)
    model = onnx.load_from_string(network.to_files()[GRAPH])
    nodes = model.graph.node
    last = max(i for i, node in enumerate(nodes) if node.name.startswith("/transformer/"))
    del nodes[last + 1 :], model.graph.output[:]
    model.graph.output.add(name=nodes[last].output[0])
    used = {name for node in nodes for name in node.input}
    weights = [weight for weight in model.graph.initializer if weight.name in used]
    del model.graph.initializer[:]
    model.graph.initializer.extend(weights)
    words = [sentence.words for text in texts for sentence in split(nlp.make_doc(text))]
    batches = [inputs for _, inputs in network.graph.batches(words)]
    threads = usable_threads(None)
    single, shared = (open_session(model.SerializeToString(), n) for n in (1, threads))
    pool = ThreadPoolExecutor(threads)
    return {
        "bare encoder, threads across runs": lambda: list(
            pool.map(lambda b: single.run(None, b), batches)
        ),
        "bare encoder, threads within a run": lambda: [shared.run(None, b) for b in batches],
    }


def cold_start(rounds: int) -> dict[str, float]:
    blank = "import spacy; nlp = spacy.blank('en')"
    programs = {
        "spacy.blank": blank,
        "first result": f"{blank}; nlp.add_pipe('aste'); nlp('Nice lid')",
    }
    return seconds(
        {
            name: lambda code=code: subprocess.run([sys.executable, "-c", code], check=True)
            for name, code in programs.items()
        },
        rounds,
    )


def main(data: Path, model: str | None = None, peer: str = "", rounds: int = 7) -> None:
    """--peer is a command that prints PyABSA's rate as JSON, under the key "best"."""
    nlp = load_pipeline(model)
    texts = [doc.text for doc in read_docs(aste_v2(data, "14res", "test"), load_pipeline(model))]
    pipe = aste_pipe(nlp)

    def piped(threads: int | None) -> None:
        pipe.threads = threads
        list(nlp.pipe(texts))

    nlp("Nice lid")
    runs = {"nlp.pipe": lambda: piped(None)}
    times = {"nlp.pipe, first call": seconds(runs, 1)["nlp.pipe"]}
    runs |= {"nlp.pipe, one thread": lambda: piped(1), "nlp(text)": lambda: list(map(nlp, texts))}
    if isinstance(pipe.model.network, Int8Network):
        runs |= bare_encoder(nlp, texts)
    for name, took in (times | seconds(runs, rounds)).items():
        print(f"{name}: {len(texts) / took:.0f} a second")
    if peer:
        print(f"PyABSA: {json.loads(subprocess.check_output(shlex.split(peer)))['best']} a second")
    if model is None:
        for name, took in cold_start(3).items():
            print(f"cold start to {name}: {took:.2f} s")


if __name__ == "__main__":
    typer.run(main)
