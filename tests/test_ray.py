"""The Ray stage and `extract-ray`, on a local Ray that listens on loopback only."""

import ipaddress
import json
import os
import signal
from contextlib import nullcontext
from pathlib import Path

import pytest
from conftest import TEXTS

import spacy_aste
from spacy_aste.errors import InputError

ray = pytest.importorskip("ray")

import psutil  # noqa: E402  (Ray brings it)
import pyarrow as pa  # noqa: E402
import pyarrow.parquet as pq  # noqa: E402

from spacy_aste.extraction import ray_run  # noqa: E402
from spacy_aste.extraction.ray_stage import ExtractStage  # noqa: E402


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """One local Ray for all the runs."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        with ray_run.connected(None, 3):
            patch.setattr(ray_run, "connected", lambda *options: nullcontext())
            patch.setattr(ray_run, "BLOCK_ROWS", 20)
            yield


@pytest.fixture(scope="module")
def expected(trained):
    """The triplets of each text as `extract` gives them, without scores."""
    return {r["text"]: plain(r["triplets"]) for r in spacy_aste.extract([*TEXTS, ""], trained)}


def plain(triplets):
    return [(t["aspect"], t["opinion"], t["polarity"]) for t in triplets]


def test_the_stage_takes_each_batch_format_and_keeps_one_schema(trained_folder, expected):
    stage = ExtractStage(trained_folder, "review")
    table = pa.table({"review": [*TEXTS, None], "error": range(7)})
    arrays = {name: table[name].to_numpy() for name in table.column_names}
    for batch in (table, table.to_pandas(), arrays):
        rows = stage(batch).to_pylist()
        assert [plain(row["triplets"]) for row in rows] == list(expected.values())
        assert [(row["fields.error"], row["error"]) for row in rows] == [
            (n, None) for n in range(7)
        ]
    assert stage(table[:0]).schema == stage(table[5:]).schema == stage(table).schema
    with pytest.raises(InputError, match="no text column 'review'"):
        stage(pa.table({"text": TEXTS}))


@pytest.mark.parametrize(
    ("files", "output", "message"),
    [
        ({"a.csv": "text"}, "out", "either .parquet files or .jsonl"),
        ({"a.jsonl": "{}", "b.parquet": ""}, "out", "either .parquet files or .jsonl"),
        ({"a.parquet": "cut"}, "out", "a.parquet cannot be read as Parquet"),
        ({"a.jsonl": '{"title": "a", "body": "b"}'}, "out", "--text-column"),
        ({"a.jsonl": '"Fine"'}, "in", "exists"),
        ({"a.jsonl": '"Fine"'}, "in/out", "lies in the input"),
        ({"a.jsonl": '"Fine"'}, "out", "absent cannot be loaded"),
    ],
)
def test_bad_input_is_refused_before_ray_starts(tmp_path, monkeypatch, files, output, message):
    monkeypatch.setattr(ray_run, "connected", lambda *options: pytest.fail("Ray was started"))
    (tmp_path / "in").mkdir()
    for name, content in files.items():
        (tmp_path / "in" / name).write_text(content)
    with pytest.raises(InputError, match=message):
        ray_run.run_on_ray(tmp_path / "in", tmp_path / output, model="absent")
    assert os.listdir(tmp_path) == ["in"]


def test_every_row_comes_out_once_though_a_worker_is_killed(
    cluster, trained_folder, expected, tmp_path, monkeypatch
):
    source, output, log = tmp_path / "in", tmp_path / "out", tmp_path / "log"
    source.mkdir()
    log.mkdir()
    for part in (0, 1):
        rows = [{"id": 60 * part + n, "text": TEXTS[n % 6], "stars": n} for n in range(60)]
        (source / f"{part}.jsonl").write_text("\n".join([*map(json.dumps, rows), '{"text": "cut']))

    class Doomed(ExtractStage):
        def __init__(self, **options):
            super().__init__(**options)
            (log / f"loaded {os.getpid()}").touch(exist_ok=False)

        def __call__(self, batch):
            assert not output.exists()
            result = super().__call__(batch)
            if "90" in batch["id"].to_pylist() and not (log / "killed").exists():
                (log / "killed").touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return result

    monkeypatch.setattr(ray_run, "ExtractStage", Doomed)
    tally = ray_run.run_on_ray(source, output, model=str(trained_folder), workers=1)
    assert (log / "killed").exists() and len(list(log.glob("loaded *"))) == 2
    rows = pq.read_table(output).to_pylist()
    assert sorted(row["file"] for row in rows if row["error"]) == ["0.jsonl", "1.jsonl"]
    good = sorted((row for row in rows if not row["error"]), key=lambda row: int(row["id"]))
    assert [row["id"] for row in good] == list(map(str, range(120)))
    assert [plain(row["triplets"]) for row in good] == [expected[text] for text in TEXTS] * 20
    assert json.loads(good[61]["fields"]) == {"stars": 1}
    assert (tally.rows, tally.triplets, tally.failed) == (122, 140, 2)


def test_parquet_keeps_its_columns(cluster, trained_folder, expected, tmp_path):
    (tmp_path / "in" / "shop=a").mkdir(parents=True)
    table = pa.table({"n": range(7), "Review": [*TEXTS, None]})
    pq.write_table(table, tmp_path / "in" / "shop=a" / "part.parquet")
    Path(tmp_path, "in", "_SUCCESS").touch()
    ray_run.run_on_ray(tmp_path / "in", tmp_path / "out", model=str(trained_folder), address="own")
    result = pq.read_table(tmp_path / "out").sort_by("n")
    assert result.select(["n", "Review"]) == table and result["shop"].to_pylist() == ["a"] * 7
    assert list(map(plain, result["triplets"].to_pylist())) == list(expected.values())
    assert sorted(os.listdir(tmp_path)) == ["in", "out"]


def test_a_local_ray_keeps_to_loopback_and_has_no_dashboard(cluster):
    addresses = set()
    for process in [psutil.Process(), *psutil.Process().children(recursive=True)]:
        try:
            assert not any(part.endswith("dashboard.py") for part in process.cmdline())
            addresses |= {end.ip for c in process.net_connections() for end in c[3:5] if end}
        except psutil.NoSuchProcess:
            continue
    plain_addresses = [ipaddress.ip_address(ip.removeprefix("::ffff:")) for ip in addresses]
    assert addresses and all(address.is_loopback for address in plain_addresses)
    assert ray.get(ray.remote(lambda: os.environ["RAY_USAGE_STATS_ENABLED"]).remote()) == "0"
