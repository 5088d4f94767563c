"""Put a data set's train, dev and test files in a folder, checking ASTE-V2's checksums."""

import hashlib
import sys
from pathlib import Path
from urllib.request import urlopen

import typer

from spacy_aste.files import replacing

ASSETS = Path(__file__).parents[1] / "assets"
PARTS = ("train", "dev", "test")
CHECKSUMS = {
    name: checksum
    for checksum, name in map(str.split, (ASSETS / "aste-v2.sha256").read_text().splitlines())
}


def fetch(dataset: str, part: str, source: str) -> bytes:
    if dataset == "sample":
        return (ASSETS / "sample" / f"{part}.txt").read_bytes()
    name = f"{dataset}/{part}_triplets.txt"
    if name not in CHECKSUMS:
        known = ", ".join(sorted({name.split("/")[0] for name in CHECKSUMS}))
        raise ValueError(f"there is no data set {dataset!r}. Choose sample, {known}")
    base = source if "://" in source else Path(source).resolve().as_uri()
    with urlopen(f"{base.rstrip('/')}/{name}", timeout=60) as response:
        content: bytes = response.read()
    if hashlib.sha256(content).hexdigest() != CHECKSUMS[name]:
        raise ValueError(f"{name} does not have the checksum of the published file")
    return content


def main(dataset: str, source: str, output: Path) -> None:
    """SOURCE is the URL or the folder that holds 14lap/, 14res/, 15res/ and 16res/."""
    try:
        contents = {part: fetch(dataset, part, source) for part in PARTS}
    except (OSError, ValueError) as error:
        sys.exit(f"Error: cannot fetch {dataset} from {source}: {error}")
    for part, content in contents.items():
        with replacing(output / f"{part}.txt") as draft:
            draft.write_bytes(content)


if __name__ == "__main__":
    typer.run(main)
