from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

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
    assert "*** was refused by ftp://host (check the credentials" in str(error.value)


def test_a_file_where_the_store_should_be_is_refused(tmp_path):
    (tmp_path / "store").touch()
    with pytest.raises(StorageError, match="is a file"):
        open_store(str(tmp_path / "store")).prepare_to_write()


def test_a_store_of_a_later_format_is_left_alone(folder):
    store = open_store(**folder)
    store.write("evostudy-store.json", b'{"format": 2}')
    with pytest.raises(StorageError, match="later format"):
        store.prepare_to_write()


@pytest.fixture
def s3_calls(monkeypatch):
    """The names of the requests made to S3. One that is a key of `errors` gets those codes first."""
    from botocore.exceptions import ClientError
    from s3fs import S3FileSystem
    from s3fs.errors import translate_boto_error

    calls, honest = SimpleNamespace(made=[], errors={}), S3FileSystem._call_s3

    async def call(file_system, method, *arguments, **options):
        calls.made.append(method)
        if codes := calls.errors.get(method):
            raise translate_boto_error(ClientError({"Error": {"Code": codes.pop()}}, method))
        return await honest(file_system, method, *arguments, **options)

    monkeypatch.setattr(S3FileSystem, "_call_s3", call)
    return calls


def test_a_read_is_one_request(s3, s3_calls):
    store = open_store(**s3)
    store.write_many({"a": b"1", "b": b""})
    s3_calls.made.clear()
    assert (store.read_many(["a", "b"]), store.read_if_present("c")) == (
        {"a": b"1", "b": b""},
        None,
    )
    assert s3_calls.made == ["get_object"] * 3


def test_a_create_that_meets_a_rivals_unfinished_write_tries_again(s3, s3_calls):
    s3_calls.errors["put_object"] = ["ConditionalRequestConflict"]
    assert open_store(**s3).create("claim", b"ours")


def test_credentials_for_one_prefix_are_enough(s3, s3_calls):
    s3_calls.errors |= {"head_bucket": ["403"], "get_bucket_location": ["AccessDenied"]}
    store = open_store(**s3)
    store.prepare_to_write()
    assert set(store.list("")) == {"evostudy-store.json"}


def test_a_listing_goes_on_past_its_first_page(s3, monkeypatch):
    from s3fs import S3FileSystem

    store, honest = open_store(**s3), S3FileSystem._list_pages
    store.write_many({f"a/{n}": b"" for n in range(5)})
    monkeypatch.setattr(
        S3FileSystem,
        "_list_pages",
        lambda fs, method, **given: honest(fs, method, **given, MaxKeys=2),
    )
    assert set(store.list("a")) == set("01234")


def test_runs_for_one_server_are_never_uploaded_to_another(monkeypatch):
    identities = set()
    for port in (1, 2):
        monkeypatch.setenv("AWS_ENDPOINT_URL_S3", f"http://127.0.0.1:{port}")
        identities.add(open_store("s3://bucket/results").identity)
    assert len(identities) == 2
