"""Archives made by Python's own modules, from a dict of paths to bytes."""

import io
import tarfile
import zipfile

import numpy as np
from PIL import Image


def jpeg(seed):
    noise = np.random.default_rng(seed).integers(0, 256, (12, 16, 3), np.uint8)
    file = io.BytesIO()
    Image.fromarray(noise).save(file, "JPEG")
    return file.getvalue()


def jpegs(paths):
    return {path: jpeg(seed) for seed, path in enumerate(paths)}


def tar(files, compression="", **options):
    """A path that ends in a slash is a folder, and a (type, target) pair a link."""
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode=f"w:{compression}", **options) as archive:
        for path, content in files.items():
            member = tarfile.TarInfo(path)
            if isinstance(content, tuple):
                (member.type, member.linkname), content = content, b""
            elif path.endswith("/"):
                member.type, member.mode = tarfile.DIRTYPE, 0o755
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return file.getvalue()


def zipped(files, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for path, content in files.items():
            archive.writestr(path, content)
    return file.getvalue()


def within(folder, files):
    return {f"{folder}/{path}": content for path, content in files.items()}


def write_files(root, files):
    for path, content in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        if path.endswith("/"):
            (root / path).mkdir(exist_ok=True)
        else:
            (root / path).write_bytes(content)
    return root
