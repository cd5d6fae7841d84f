"""The cache changes no result, whatever happens to it."""

import gc
import time

import pytest
import shardlens as sl
from stores import epoch, loader, script

READ = """
ds = sl.Dataset(sys.argv[1], cache=sys.argv[2], cache_size=sys.argv[3])
for seed in range(int(sys.argv[4])):
    list(sl.Loader(ds, 8, shuffle=True, seed=seed, transform=T.CenterCrop(8)))
"""


def entries(cache):
    return list(cache.glob("*/*.cached"))


def held(cache):
    return sum(512 * file.stat().st_blocks for file in entries(cache))


@pytest.fixture
def read(url, varied, tmp_path):
    """Checks an epoch of a newly opened dataset, and gives the loader's figures."""
    expected = epoch(loader(sl.Dataset(varied)))

    def read(**options):
        made = loader(sl.Dataset(url, cache=tmp_path, **options))
        assert epoch(made) == expected
        return made.stats()

    return read


def test_what_another_process_has_cached_takes_no_request(s3, url, tmp_path, read):
    with script(READ, url, tmp_path, "1GB", 1) as child:
        assert child.wait() == 0
    s3.proxy.requests.clear()
    stats = read()
    assert stats["requests"] == 0 < stats["cache_hits"]
    assert [it.target for it in s3.proxy.requests] == ["/bucket/varied/manifest.json"]


def test_damaged_entries_are_fetched_again(tmp_path, read):
    whole = read()["bytes"]
    flipped, cut, emptied, removed = sorted(tmp_path.glob("*/*.shard.cached"))[:4]
    body = flipped.read_bytes()
    flipped.write_bytes(body[:50_000] + b"other bytes" + body[50_011:])
    cut.write_bytes(cut.read_bytes()[:-70_000])
    emptied.write_bytes(b"")
    removed.unlink()
    assert 0 < read()["bytes"] < whole / 2
    assert read()["requests"] == 0


def test_processes_together_keep_to_the_size_and_what_is_kept_is_used(
    url, tmp_path, read
):
    children = [script(READ, url, tmp_path, "8MB", 2) for _ in range(3)]
    while any(child.poll() is None for child in children):
        assert held(tmp_path) <= 8_000_000
        time.sleep(0.01)
    assert [(it.communicate()[0], it.returncode) for it in children] == [("", 0)] * 3
    assert 6_000_000 < held(tmp_path) <= 8_000_000
    assert read(cache_size="8MB")["cache_bytes"] > 4_000_000
    read(cache_size=1_000_000)
    assert held(tmp_path) <= 1_000_000


def test_only_datasets_that_nobody_has_open_are_evicted(
    s3, url, skewed, tmp_path, read
):
    cache = {"cache": tmp_path, "cache_size": "2MB"}
    other = sl.Dataset(s3.upload(skewed.path), **cache)
    epoch(loader(other))
    before = set(entries(tmp_path))
    read(cache_size="2MB")
    assert before < set(entries(tmp_path))
    del other
    gc.collect()
    read(cache_size="2MB")
    assert not before <= set(entries(tmp_path))


def test_kills_leave_a_cache_that_works(s3, url, tmp_path, read):
    for requests in (20, 35, 50):
        s3.proxy.requests.clear()
        with script(READ, url, tmp_path, "4MB", 1000) as child:
            while len(s3.proxy.requests) < requests and child.poll() is None:
                time.sleep(0.001)
            child.kill()
    assert read()["cache_bytes"] > 0
    assert read()["requests"] == 0


@pytest.mark.parametrize("room", [0, 99_000])
def test_a_disk_that_takes_no_more_costs_only_requests(url, tmp_path, read, room):
    limit = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, [{room}] * 2)"
    with script(limit + READ, url, tmp_path, "1GB", 2) as child:
        assert (child.communicate()[0], child.returncode) == ("", 0)
    assert read()["requests"] > 0


def test_a_cache_that_cannot_be_made_is_an_error(url, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(OSError, match="cannot keep a cache in"):
        sl.Dataset(url, cache=tmp_path / "file")
