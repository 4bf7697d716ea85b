from benchmarks import page
from benchmarks.harness import Bench


def absent():
    raise ImportError


def test_verdicts():
    bench = Bench()
    bench.compare("a", 0.5, {"slow": 5.0, "quick": 1.0, "none": None, "gone": absent}, at_least=5)
    bench.compare("b", 0.5, {"peer": 0.25}, at_most=1.6)
    bench.figure("coverage", 95.0, "%", at_least=92, at_most=97)
    bench.figure("failed", float("nan"), at_most=1)
    verdicts = ["met", "MISSED", "skipped", "skipped", "MISSED", "met", "MISSED"]
    assert [row.verdict for row in bench.rows] == verdicts
    assert [bench.rows[0].ratio, bench.rows[4].ratio] == ["10.0x as fast", "2.00x the time"]


def test_writing_replaces_only_its_own_section(tmp_path):
    path = tmp_path / "page.md"
    for group, text in [("one", "old\n"), ("two", "kept\n"), ("one", "new\n")]:
        page.write(group, text, path)
    assert path.read_text().endswith("<!-- group: one -->\nnew\n\n<!-- group: two -->\nkept\n")


def test_a_run_without_peers_keeps_the_section(tmp_path):
    bench, path = Bench(), tmp_path / "page.md"
    bench.compare("a", 0.5, {"gone": None})
    for text in ["old\n", "new\n"]:
        page.write("one", text, path, replace=not bench.lacks_every_peer)
    assert path.read_text().endswith("old\n")
    bench.compare("b", 0.5, {"here": 1.0})
    assert not bench.lacks_every_peer
