from concurrent.futures import ThreadPoolExecutor

import pytest

from evostudy.pipeline.storage import StorageError, open_store


@pytest.fixture
def folder(tmp_path):
    return {"url": str(tmp_path / "store")}


@pytest.fixture
def memory(tmp_path):
    return {"url": f"memory://{tmp_path.name}/store"}


def check_files_round_trip(storage, tmp_path):
    store, other = open_store(**storage), open_store(**storage)
    store.prepare_to_write()
    assert other.list("a") == {}
    store.write_many({"a/b/[1].txt": b"one", "a/é 2": b"two", "ab": b"beside"})
    listed = other.list("a")
    assert set(listed) == {"b/[1].txt", "é 2"}
    assert other.read_many(["a/b/[1].txt", "ab"]) == {"a/b/[1].txt": b"one", "ab": b"beside"}
    assert (other.exists("ab"), other.exists("a"), other.read_if_present("c")) == (
        True,
        False,
        None,
    )
    store.write("a/é 2", b"changed")
    assert other.within("a").read("é 2") == b"changed"
    assert other.list("a")["é 2"] != listed["é 2"]
    store.download("ab", tmp_path / "copy")
    store.upload("c/d", tmp_path / "copy")
    store.remove("ab")
    assert (other.read("c/d"), other.exists("ab")) == (b"beside", False)
    with pytest.raises(FileNotFoundError):
        other.read_many(["c/d", "ab"])
    assert [store.create("claim", b"first"), other.create("claim", b"second")] == [True, False]
    store.check_create_only()
    assert set(store.list("")) == {"a/b/[1].txt", "a/é 2", "c/d", "claim", "evostudy-store.json"}


@pytest.mark.parametrize("kind", ["folder", "memory"])
def test_files_round_trip(request, kind, tmp_path):
    check_files_round_trip(request.getfixturevalue(kind), tmp_path)


def test_files_round_trip_on_s3(s3, tmp_path):
    check_files_round_trip(s3, tmp_path)


def test_one_of_many_racing_creators_wins(folder):
    store = open_store(**folder)
    with ThreadPoolExecutor(8) as threads:
        won = list(threads.map(lambda n: store.create(f"claim-{n // 8}", b"%d" % n), range(160)))
    assert [int(store.read(f"claim-{n}")) for n in range(20)] == [n for n in range(160) if won[n]]


def test_a_missing_bucket_is_named_and_not_created(s3):
    store = open_store("s3://no-such-bucket/results", s3["options"])
    for check in (store.prepare_to_write, store.check_reachable):
        with pytest.raises(StorageError, match="the bucket 'no-such-bucket' does not exist"):
            check()


def test_a_store_that_ignores_create_only_is_detected(memory, monkeypatch):
    from fsspec.implementations.memory import MemoryFileSystem

    honest = MemoryFileSystem.pipe_file
    monkeypatch.setattr(
        MemoryFileSystem, "pipe_file", lambda fs, path, value, **_: honest(fs, path, value)
    )
    with pytest.raises(StorageError, match="ignores create-only writes"):
        open_store(**memory).check_create_only()


def test_errors_show_no_credentials(memory, monkeypatch):
    from fsspec.implementations.memory import MemoryFileSystem

    def refuse(*_, **__):
        raise PermissionError("hunter2222 was refused by ftp://me:swordfish@host")

    monkeypatch.setattr(MemoryFileSystem, "cat_file", refuse)
    with pytest.raises(StorageError) as error:
        open_store(memory["url"], {"secret": "hunter2222"}).read("file")
    assert str(error.value).endswith("*** was refused by ftp://host")


def test_a_file_where_the_store_should_be_is_refused(tmp_path):
    (tmp_path / "store").touch()
    with pytest.raises(StorageError, match="is a file"):
        open_store(str(tmp_path / "store")).prepare_to_write()


def test_a_store_of_a_later_format_is_left_alone(folder):
    store = open_store(**folder)
    store.write("evostudy-store.json", b'{"format": 2}')
    with pytest.raises(StorageError, match="later format"):
        store.prepare_to_write()
