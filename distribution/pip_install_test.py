"""pip builds the committed Sardonyx from its git URL, with the libraries of the build environment."""

from archive import ROOT, output_of
from bare_venv import check_that_it_is_self_contained, check_the_digit_classifier, make_venv


def test_pip_installs_from_a_git_url(tmp_path, monkeypatch):
    # pip clones under TMPDIR. With that as its base, ccache knows the objects of any other checkout.
    for name in ("TMPDIR", "CCACHE_BASEDIR"):
        monkeypatch.setenv(name, str(tmp_path))
    commit = output_of("git", "-C", ROOT, "rev-parse", "HEAD").strip()
    venv = make_venv(tmp_path / "venv", f"git+{ROOT.as_uri()}@{commit}")
    check_the_digit_classifier(venv)
    check_that_it_is_self_contained(venv)
