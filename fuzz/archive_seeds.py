"""Seeds for the targets `archive` and `mat`."""

import io
import tarfile
import zipfile
from collections.abc import Iterator

import numpy as np
import scipy.io


def archive() -> Iterator[bytes]:
    inner = io.BytesIO()
    with zipfile.ZipFile(inner, "w") as members:
        members.writestr("cat/1.jpg", b"stored")
        members.writestr("dog/1.jpg", b"deflated" * 9, zipfile.ZIP_DEFLATED)
    yield inner.getvalue()
    for mode in ("w", "w:gz", "w:xz"):
        file = io.BytesIO()
        with tarfile.open(fileobj=file, mode=mode) as outer:
            member, link = tarfile.TarInfo("a.zip"), tarfile.TarInfo("long/" * 30 + "b")
            member.size = len(inner.getvalue())
            link.type, link.linkname = tarfile.LNKTYPE, "a.zip"
            outer.addfile(member, io.BytesIO(inner.getvalue()))
            outer.addfile(link)
        yield file.getvalue()


def mat() -> Iterator[bytes]:
    synsets = np.rec.fromrecords([(1, "n01000000", "thing", "", 0)])
    variables = {"obj_contour": np.eye(2, 3), "synsets": synsets}
    for is_compressed in (False, True):
        file = io.BytesIO()
        scipy.io.savemat(file, variables, do_compression=is_compressed)
        yield file.getvalue()
