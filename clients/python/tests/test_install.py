import json
import shutil
import subprocess
import sys
import venv

from gateway import ROOT


def test_it_installs_from_a_git_url_with_its_types_and_nothing_else(tmp_path):
    def run(*command, cwd=tmp_path):
        done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    # A repository of its own holds uncommitted changes too, and is quick to clone.
    repository = tmp_path / "repository"
    shutil.copytree(
        ROOT / "clients/python", repository / "clients/python", ignore=shutil.ignore_patterns(".*", "__pycache__")
    )
    for command in ("init", "add .", "commit --no-gpg-sign --no-verify -m package"):
        run("git", "-c", "user.name=test", "-c", "user.email=test@example.com", *command.split(), cwd=repository)
    venv.create(tmp_path / "venv", symlinks=True)
    python = tmp_path / "venv/bin/python"
    url = f"git+{repository.as_uri()}#subdirectory=clients/python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--disable-pip-version-check", url)

    (packages,) = tmp_path.glob("venv/lib/*/site-packages")
    version = json.loads((ROOT / "package.json").read_text())["version"]
    assert sorted(each.name for each in packages.iterdir()) == ["raincheck", f"raincheck-{version}.dist-info"]
    assert (packages / "raincheck/py.typed").exists()
    assert run(python, "-I", "-c", "from raincheck import *; print(Client.__name__)") == "Client\n"
