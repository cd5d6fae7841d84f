"""A writer that commits, resumes, appends and writes parts."""

import multiprocessing
import os
import shutil
import signal

import numpy as np
import pytest
import shardlens as sl
from changing import SHARD, contents, files, shards, slide, write_slides
from feature_trees import assert_same, noise, written
from pictures import write_tree
from PIL import Image

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
KEYS = [f"key-{number:02}" for number in range(16)]


def extract(path, stop=None, commits=True, how=os.kill, **options):
    """The manual's loop. Returns the slides that it had to extract."""
    done = []
    with sl.Writer(path, **{"resume": True, "shard_size": SHARD} | options) as writer:
        for number, key in enumerate(KEYS):
            if key in writer:
                continue
            writer.add(key, **slide(number))
            if number == stop:
                how(os.getpid(), signal.SIGKILL)
            if commits:
                writer.commit()
            done.append(number)
    return done


def killed(path, stop, **options):
    context = multiprocessing.get_context("fork")
    process = context.Process(target=extract, args=(path, stop), kwargs=options)
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL


def failed(path, stop, **options):
    def fail(*_):
        raise MemoryError

    with pytest.raises(MemoryError):
        extract(path, stop, how=fail, **options)


@pytest.mark.parametrize("interrupt", [killed, failed])
@pytest.mark.parametrize("stops", [[1], [4], [5, 6], [2, 9, 15]], ids=str)
def test_what_was_committed_survives(tmp_path, interrupt, stops):
    write_slides(tmp_path / "whole")
    for stop in stops:
        interrupt(tmp_path / "out", stop)
        with pytest.raises(sl.DataError, match="not a dataset"):
            sl.Dataset(tmp_path / "out")
    assert min(extract(tmp_path / "out"), default=16) >= stops[-1]
    assert files(tmp_path / "out") == files(tmp_path / "whole")
    assert extract(tmp_path / "out") == []
    assert files(tmp_path / "out") == files(tmp_path / "whole")


def test_full_shards_survive_without_a_commit(tmp_path):
    write_slides(tmp_path / "whole")
    failed(tmp_path / "out", 14, commits=False)
    assert extract(tmp_path / "out")[0] > 10
    assert files(tmp_path / "out") == files(tmp_path / "whole")


def test_commits_add_no_shard_and_rewrite_nothing(tmp_path):
    sizes = []
    with sl.Writer(tmp_path) as writer:
        for number in range(100, 160):
            writer.add(number, x=np.ones(16, "float32"), slide=f"s{number}")
            writer.commit()
            sizes.append((tmp_path / "shard-0.commits").stat().st_size)
    assert len(shards(tmp_path)) == 1 and len(files(tmp_path)) == 3
    assert np.ptp(np.diff(sizes)) < 8


def test_a_torn_commit_is_dropped_and_a_damaged_one_is_named(tmp_path):
    failed(tmp_path / "out", 3, shard_size=None)
    shutil.copytree(tmp_path / "out", tmp_path / "torn")
    log = (tmp_path / "out/shard-0.commits").read_bytes()
    (tmp_path / "torn/shard-0.commits").write_bytes(log[:-5])
    assert extract(tmp_path / "torn", shard_size=None)[0] == 2
    assert sl.verify(tmp_path / "torn")["ok"]

    (tmp_path / "out/shard-0.commits").write_bytes(log.replace(b"key-01", b"key-99"))
    before = files(tmp_path / "out")
    with pytest.raises(sl.DataError, match="shard-0.commits.*checksums"):
        extract(tmp_path / "out")
    assert files(tmp_path / "out") == before


def test_the_samples_of_a_lost_shard_are_added_again(tmp_path):
    failed(tmp_path, 12)
    next(tmp_path.glob("*.shard")).unlink()
    with pytest.warns(UserWarning, match="lost or damaged"):
        extract(tmp_path)
    assert sorted(sl.Dataset(tmp_path).keys()) == KEYS and sl.verify(tmp_path)["ok"]


def test_a_plain_writer_sets_unfinished_work_aside(tmp_path):
    write_slides(tmp_path / "whole")
    killed(tmp_path / "out", 14)
    with pytest.warns(UserWarning, match="set aside in .*unfinished-1"):
        assert written(tmp_path / "out", [{"x": noise(3)}]).keys() == ["0"]
    assert len(shards(tmp_path / "out")) == 1

    (tmp_path / "out/unfinished-1").rename(tmp_path / "moved")
    assert extract(tmp_path / "moved")[0] >= 14
    assert files(tmp_path / "moved") == files(tmp_path / "whole")


def test_other_jobs_spare_unfinished_work(tmp_path):
    source, other = write_tree(tmp_path / "source", ["a/0.jpg"]), tmp_path / "other"
    jobs = [
        lambda out: sl.pack(source, out),
        lambda out: write_slides(other).save(out),
        lambda out: sl.merge([other], out),
    ]
    for number, job in enumerate(jobs):
        failed(out := tmp_path / str(number), 6)
        with pytest.raises(sl.DataError, match=r"resume=True"):
            sl.repair(out)
        assert "unfinished-1" in job(out)["warnings"][0]
        assert extract(out / "unfinished-1")[0] >= 6


def test_shards_that_the_release_left_without_a_log_are_kept(tmp_path):
    whole = contents(write_slides(tmp_path / "whole"))
    write_slides(tmp_path / "out", range(9))
    for path in tmp_path.glob("out/*"):
        if path.suffix != ".shard":
            path.unlink()
    shutil.copytree(tmp_path / "out", tmp_path / "again")
    assert extract(tmp_path / "out") == list(range(9, 16))
    assert contents(sl.Dataset(tmp_path / "out")) == whole
    before = shards(tmp_path / "again")
    with pytest.warns(UserWarning, match="set aside"):
        written(tmp_path / "again", [{"x": noise(3)}])
    assert shards(tmp_path / "again/unfinished-1") == before


def test_appending_keeps_the_ids_and_the_recorded_options(tmp_path):
    first = write_slides(tmp_path, range(2), cast="f16", columns={"age": "float"})
    with pytest.raises(sl.UsageError, match="cast.*F32.*F16"):
        sl.Writer(tmp_path, append=True, cast="f32")
    with pytest.raises(sl.UsageError, match="age.*integer.*float"):
        sl.Writer(tmp_path, append=True, columns={"age": "integer"})
    failed(tmp_path, 7, resume=False, append=True)
    assert sl.Dataset(tmp_path).fingerprint == first.fingerprint

    with sl.Writer(tmp_path, append=True, columns={"age": "float"}) as writer:
        assert KEYS[0] in writer and KEYS[6] in writer and KEYS[9] not in writer
        with pytest.raises(sl.UsageError, match="already added"):
            writer.add(KEYS[0], **slide(0))
        writer.add(KEYS[9], **slide(9))
    dataset = sl.Dataset(tmp_path)
    assert writer.close()["added"] == len(dataset) - 2
    assert dataset.classes == ["tumour", "normal"]
    assert_same(dataset[-1]["features"], slide(9)["features"].astype("float16"))


def test_an_unfinished_overwrite_is_resumed_and_never_appended(tmp_path):
    written(tmp_path / "out", [{"x": noise(3)}])
    failed(tmp_path / "out", 6, resume=False, overwrite=True)
    shutil.copytree(tmp_path / "out", tmp_path / "again")
    assert extract(tmp_path / "out")[0] >= 6
    assert sl.Dataset(tmp_path / "out").keys() == KEYS
    with pytest.warns(UserWarning, match="set aside"):
        extract(tmp_path / "again", resume=False, append=True)
    assert sl.Dataset(tmp_path / "again").keys() == ["0", *KEYS]


def test_processes_write_parts_that_merge_in_order(tmp_path):
    parts = [tmp_path / str(rank) for rank in range(3)]
    processes = [
        multiprocessing.get_context("fork").Process(
            target=write_slides,
            args=(part, range(2)[rank::3]),
            kwargs={"resume": True, "part": (rank, 3)},
        )
        for rank, part in enumerate(parts)
    ]
    for call in ("start", "join"):
        for process in processes:
            getattr(process, call)()
    with pytest.raises(sl.DataError, match=r"parts \[1\] are missing"):
        sl.merge(parts[::2], tmp_path / "out")
    with pytest.raises(sl.UsageError, match="holds part 0 of 3"):
        sl.Writer(parts[0], resume=True, part=(0, 2))
    sl.merge(parts[::-1], tmp_path / "out")
    whole = write_slides(tmp_path / "whole", range(2))
    assert contents(sl.Dataset(tmp_path / "out")) == contents(whole)


@pytest.mark.parametrize("mode", ["RGB", "L", "LA", "RGBA", "P", "1", "CMYK", "I;16"])
def test_a_pil_image_is_an_image(tmp_path, mode):
    levels = np.random.default_rng(0).integers(0, 256, (9, 7, 4), np.uint8)
    picture = Image.fromarray(levels).convert("RGBA" if "A" in mode else "RGB")
    wide = Image.fromarray(levels[..., 0].astype("uint16") * 200)
    picture = wide if mode == "I;16" else picture.convert(mode)
    shown = {"1": "L", "CMYK": "RGB"}.get(mode, mode)
    dataset = written(tmp_path, [{"image": picture}]).with_mode(shown)
    assert dataset.fields == {"image": "image"}
    assert_same(dataset[0]["image"], np.atleast_3d(picture.convert(shown)))


def test_an_image_option_without_an_image_gets_a_warning_at_once(tmp_path):
    with sl.Writer(tmp_path, jpeg_quality=90) as writer:
        with pytest.warns(UserWarning, match="no effect.*jpeg-quality"):
            writer.add("0", image=np.zeros((8, 8, 3), "uint8"))
        writer.add("1", image=np.zeros((8, 8, 3), "uint8"))
    assert sl.Dataset(tmp_path).fields == {"image": "uint8 array"}
