"""Small made-up inputs, under the names that the manual's snippets use."""

import shutil

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from annotation_files import write_coco
from archives import jpeg, jpegs, tar, within, write_files, zipped
from classic_files import noise, write_cifar10, write_mnist, write_pair
from feature_trees import bag, save, write_h5
from pictures import write_picture, write_tree
from slide_files import tissue, write_slide
from test_photo_sets import imagenet, mat

PHOTOS = [f"{name}/{n}.jpg" for name in ("cat", "dog") for n in range(6)]


def write_inputs(root):
    for write in (_folders, _features, _slides, _containers, _classics):
        write(root)
    return root


def _folders(root):
    write_coco(root / "coco")
    write_tree(root / "photos", PHOTOS)
    shutil.copyfile(root / "photos/cat/0.jpg", root / "photos/cat/copy.jpg")
    write_tree(root / "new-photos", ["cat/6.jpg", "fox/0.jpg"])
    videos = [
        f"{split}/web/{label}/video{n}"
        for split in ("train", "test")
        for label in ("real", "fake")
        for n in range(3)
    ]
    write_tree(root / "frames", [f"{it}/{n}.png" for it in videos for n in range(2)])
    for n in range(4):
        write_picture(root / f"scenes/{n}_image.jpg", seed=n)
        write_picture(root / f"scenes/{n}_mask.png", seed=n, mode="P")
        write_picture(root / f"captioned/{n}.png", seed=n)
        (root / f"captioned/{n}.txt").write_text("noise")
        write_picture(root / f"pets/photos/cat/pet_{n}.jpg", seed=n)
        write_picture(root / f"pets/trimaps/pet_{n}.png", seed=n, mode="P")
        (root / f"captioned/{n}.json").write_text(
            '{"score": 0.5, "size": {"width": 24}}'
        )
    (root / "list.txt").write_text("photos/cat/0.jpg 0\nphotos/dog/0.jpg 1\n")
    write_tree(root / "xrays", ["a/1.jpg", "a/2.jpg", "masks/1.png", "masks/2.png"])


def _features(root):
    for mag, side in {"20x": 1, "5x": 4, "1_25x": 16}.items():
        for n in range(2):
            grid = noise(6, side * side, seed=n).astype("float32")
            save(root / f"tcga/{mag}/0/{n}_uni_grid.npy", grid)
            save(root / f"tcga/{mag}/0/{n}_vae.npy", np.full((3, 64, 64), n, "float32"))
            save(root / f"tiles/{mag}/{n}_dino_grid.npy", grid.T)
            write_picture(root / f"tiles/{mag}/{n}.jpg", seed=n)
    for n in (1, 2):
        write_h5(root / f"clam/h5_files/slide_{n}.h5", bag(20 * n, seed=n))


def _slides(root):
    for number in range(5):
        write_slide(root / f"slides/s{number}.svs", tissue(600, 600, number))


def _containers(root):
    for shard in range(4):
        members = {}
        for n in (2 * shard, 2 * shard + 1):
            members |= {f"{n}.jpg": jpeg(n), f"{n}.cls": b"%d" % (n % 2)}
        write_files(root / "tars", {f"train-{shard:04}.tar": tar(members)})
    images = [{"bytes": jpeg(n), "path": f"{n}.jpg"} for n in range(4)]
    (root / "cifar10/plain_text").mkdir(parents=True)
    pq.write_table(
        pa.table({"img": images, "label": [0, 1, 0, 1]}),
        root / "cifar10/plain_text/train-00000-of-00001.parquet",
    )


def _classics(root):
    loose = root / "loose"
    write_cifar10(loose / "cifar-10-batches-py")
    shutil.make_archive(root / "cifar-10-python", "gztar", loose, "cifar-10-batches-py")
    for split in ("train", "test"):
        arrays = noise(4, 28, 28), np.uint8([1, 2, 3, 26])
        write_pair(loose / "gzip", f"emnist-letters-{split}", *arrays, ".gz")
    shutil.make_archive(root / "gzip", "zip", loose, "gzip")
    shutil.rmtree(loose)
    write_mnist(root / "data/FashionMNIST/raw")
    np.savez(
        root / "pathmnist.npz",
        train_images=noise(4, 28, 28, 3),
        train_labels=noise(4, 1, high=9),
    )
    outline = mat({"box_coord": np.ones((1, 4)), "obj_contour": np.ones((2, 3))})
    caltech101 = {
        "101_ObjectCategories.tar.gz": tar(
            jpegs(["101_ObjectCategories/ant/image_0001.jpg"]), "gz"
        ),
        "Annotations.tar": tar({"Annotations/ant/annotation_0001.mat": outline}),
    }
    caltech256 = jpegs(["256_ObjectCategories/001.ak47/001_0001.jpg"])
    archives = {
        "caltech-101.zip": zipped(within("caltech-101", caltech101)),
        "256_ObjectCategories.tar": tar(caltech256),
    }
    imagenet(write_files(root, archives))
