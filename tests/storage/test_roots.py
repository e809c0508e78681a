"""Workers touch nothing outside their roots, whatever a producer says, and mix no two versions of a file."""

import os
import shutil

import pytest

from dartcrane import Client
from dartcrane.errors import InputError, OutputError, SettingsError
from tests.reliability.conftest import PATIENCE, Jobs

GOOD = '{"id": "secret", "dart_result": "1S2D*3T"}\n'


@pytest.fixture
def overreaching(stack, root, monkeypatch):
    """A producer that takes the whole machine for a root."""
    monkeypatch.setenv("DARTCRANE_STORAGE", "/")
    with Client(stack.url) as client:
        yield client


def assert_fails(batch, *words):
    status = batch.wait(PATIENCE)
    assert (status.state, status.scored) == ("failed", 0)
    assert [word for word in words if word not in status.error] == []


def test_a_worker_with_no_roots_touches_no_file(stack, root, own_client):
    (root / "jobs.jsonl").write_text(GOOD)
    stack.start_worker()
    assert_fails(own_client.submit(root / "jobs.jsonl"), "jobs.jsonl", "outside the worker's roots")
    assert_fails(own_client.submit([{}], to=root / "out"), "outside the worker's roots")
    assert not (root / "out").exists()


@pytest.mark.parametrize("is_resolved", [True, False], ids=["resolved", "as typed"])
def test_no_spelling_leads_a_worker_out_of_its_root(stack, root, overreaching, monkeypatch, is_resolved):
    alike = root.with_name("root-private")
    alike.mkdir()
    (alike / "jobs.jsonl").write_text(GOOD)
    (root / "link").symlink_to(alike)
    if not is_resolved:
        monkeypatch.setattr("dartcrane.client.listing.resolved", str)
        monkeypatch.setattr("dartcrane.client.sync.resolved", str)
    stack.start_worker(storage=root)
    for way in (alike, root / ".." / alike.name, root / "link"):
        assert_fails(overreaching.submit(way / "jobs.jsonl"), "outside the worker's roots")
        assert_fails(overreaching.submit([{}], to=way / "out"), "outside the worker's roots")
    assert list(alike.iterdir()) == [alike / "jobs.jsonl"]


def test_a_link_made_after_the_batch_was_accepted_is_not_followed(stack, root, own_client, tmp_path):
    (root / "in").mkdir()
    (root / "in" / "jobs.jsonl").write_text(GOOD)
    reading, writing = own_client.submit(root / "in"), own_client.submit([{}], to=root / "out")
    shutil.move(root / "in", tmp_path / "private")
    for name in ("in", "out"):
        (root / name).symlink_to(tmp_path / "private")
    stack.start_worker(storage=root)
    assert_fails(reading, "outside the worker's roots")
    assert_fails(writing, "outside the worker's roots")


def test_a_producer_refuses_a_folder_outside_its_roots(root, own_client, tmp_path):
    with pytest.raises(OutputError, match="outside the roots"):
        own_client.submit([{}], to=root / ".." / "out")
    (root / "link.jsonl").symlink_to(tmp_path / "secret.jsonl")
    for source in (tmp_path / "secret.jsonl", root):
        with pytest.raises(InputError, match="outside the roots"):
            own_client.submit(source, only_in_place=True)


@pytest.mark.parametrize("harm", ["rewritten", "replaced", "removed"])
def test_a_file_that_changes_in_mid_batch_fails_it_by_name(root, own_client, rig, harm):
    jobs = Jobs(root / "jobs.jsonl", 10_000)
    rig.set("j3000.hold")
    rig.start_worker(storage=root)
    batch = own_client.submit(jobs.path)
    rig.holder("j3000")
    before, other = jobs.path.stat(), jobs.path.read_bytes().replace(b"1S", b"2S")
    if harm != "rewritten":
        jobs.path.unlink()
    if harm != "removed":
        jobs.path.write_bytes(other)
        os.utime(jobs.path, ns=(before.st_atime_ns, before.st_mtime_ns))
    rig.release("j3000")

    found = []
    with pytest.raises(InputError, match=r"jobs.jsonl' has (changed|vanished)"):
        found.extend(outcome.result for outcome in batch.results(timeout=PATIENCE))
    assert found == jobs.answers[: len(found)]
    assert (batch.status().state, own_client.status().backlog_chunks) == ("failed", 0)


@pytest.mark.parametrize("setting", ["data", "ftp://host/folder", "s3://key:secret@bucket"])
def test_a_root_that_cannot_work_is_a_named_setting(monkeypatch, setting):
    monkeypatch.setenv("DARTCRANE_STORAGE", setting)
    with pytest.raises(SettingsError, match="DARTCRANE_STORAGE") as raised:
        Client("unix:///nowhere")
    assert "secret" not in str(raised.value)
