import subprocess

from ggn.benchmark.workflow import provenance


def test_only_a_change_outside_the_results_marks_the_commit(tmp_path, monkeypatch):
    def run_git(*arguments):
        author = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        return subprocess.check_output(["git", *author, *arguments], cwd=tmp_path, text=True)

    def read_commit():
        return provenance.build_provenance([], [], [])["commit"]

    monkeypatch.setattr(provenance, "ROOT", tmp_path)
    assert read_commit() is None

    table, code = tmp_path / "results/published/table.tsv", tmp_path / "Snakefile"
    copy = tmp_path / "ggn/benchmark/report/data/prediction.tsv"
    for result in (table, copy):
        result.parent.mkdir(parents=True)
        result.write_text("old")
    code.write_text("old")
    run_git("init", "--quiet")
    run_git("add", ".")
    run_git("commit", "--quiet", "--no-gpg-sign", "--message", "Start")
    commit = run_git("rev-parse", "HEAD").strip()
    assert read_commit() == commit

    table.write_text("new")
    copy.write_text("new")
    assert read_commit() == commit
    code.write_text("new")
    assert read_commit() == f"{commit}-dirty"
