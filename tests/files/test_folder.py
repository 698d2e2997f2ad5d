from pathlib import Path

import pytest

from bss_cli.errors import BssError
from bss_cli.files.folder import Needed, check_replaceable, staged, write_report


def test_a_folder_appears_only_when_complete(tmp_path):
    with staged(tmp_path / "result") as draft:
        (draft / "a").touch()
        assert not (tmp_path / "result").exists()
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["a", "result"]


def test_an_interrupt_between_the_renames_restores_the_old_result(tmp_path, monkeypatch):
    (tmp_path / "result/old").mkdir(parents=True)
    rename = Path.rename

    def interrupted(path, target):
        if path == draft:
            raise KeyboardInterrupt
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt), staged(tmp_path / "result") as draft:
        (draft / "new").touch()
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["old", "result"]


def test_another_commands_result_is_not_replaced(tmp_path):
    write_report(tmp_path, {"command": "separate", "input": {"sha256": "00"}})
    check_replaceable(tmp_path, "separate", "00")
    with pytest.raises(BssError, match="result of `bss separate`"):
        check_replaceable(tmp_path, "apply", "00")


def test_inputs_are_found_through_links(tmp_path):
    for name in ("real", "links", "other"):
        (tmp_path / name).mkdir()
    (tmp_path / "real/a.wav").touch()
    (tmp_path / "links/a.wav").symlink_to(tmp_path / "real/a.wav")
    needed = Needed([tmp_path / "links/a.wav"])
    needed.check_outside(tmp_path / "other")
    for folder in (tmp_path / "real", tmp_path / "links", Path.cwd()):
        with pytest.raises(BssError, match="in use"):
            needed.check_outside(folder)
