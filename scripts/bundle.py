"""Put the int8 student in the package, with a threshold that spares users false alarms."""

from dataclasses import replace
from pathlib import Path

import typer
from public_data import SETS, empty_sentences, held_out, read
from student_data import mams

from spacy_aste.loading import aste_pipe, load_pipeline
from spacy_aste.registry import BUNDLED
from spacy_aste.training.evaluation import evaluate

ALLOWANCE = 0.005  # of dev F1, which is flat near its peak while false alarms fall


def main(data: Path, corpus: Path, student: str) -> None:
    dev, gold = (read([corpus / f"{name}.spacy"]) for name in ("dev", "train"))
    learned = read(data / "entire-space" / name / "train.txt" for name in SETS)
    seen = held_out(data, [*dev, *gold, *learned, *mams(data, "train")])
    dev += empty_sentences(data, "dev", seen)  # now about half, as in real reviews
    nlp = load_pipeline(student)
    pipe, best = aste_pipe(nlp), 0.0
    model = pipe.model
    for percent in range(round(100 * model.calibration.threshold), 100):
        pipe.threshold = percent / 100
        scores = evaluate(nlp, dev)[0]
        best = max(best, scores["aste_f"])
        if scores["aste_f"] < best - ALLOWANCE:
            break
        model.calibration = replace(model.calibration, threshold=pipe.threshold)
        print(
            f"{pipe.threshold}: F1 {scores['aste_f']:.1%}, alarms {scores['aste_false_alarms']:.1%}"
        )
    pipe.to_disk(BUNDLED)


if __name__ == "__main__":
    typer.run(main)
