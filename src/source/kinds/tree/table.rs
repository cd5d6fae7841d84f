//! The layouts that are recognised. A new one is a row here, and no code.

/// How much of a source a row must explain.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fit {
    /// Its samples' files are at least as many as the images and arrays that it does not know.
    Most,
    /// It knows every image that lies in a folder, and each `{split}` is the name of one.
    All,
}

/// Datasets without a recorded recipe were packed by the first rows, and are still read by those.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Use {
    Always,
    WithRecord,
    WithoutRecord,
    /// For a listing that is read as slides.
    WithSlides,
}

/// A text file whose lines start with the names of samples' files, and that fills a column.
pub(super) struct List {
    pub path: &'static str,
    pub column: &'static str,
    /// Without one, the value is the line's second word.
    pub value: Option<&'static str>,
}

pub(super) struct Row {
    /// For `--layout`. The forms of one layout share it.
    pub name: &'static str,
    pub title: &'static str,
    /// As `--pattern` and `--field` take them. A sample may lack the fields that are joined to it.
    pub patterns: &'static [&'static str],
    pub fields: &'static [(&'static str, &'static str)],
    pub lists: &'static [List],
    pub fit: Fit,
    /// Regular expressions: for a path that must be there, after the name of the source's folder;
    /// for files that nobody misses; and for those that are left out with a warning.
    pub marker: Option<&'static str>,
    pub by_products: Option<&'static str>,
    pub other_data: Option<&'static str>,
    /// An array that its files must hold.
    pub holds: Option<&'static str>,
    /// Whether files are slides' `features` and `coords`, and `{field}` names the encoder.
    pub has_bags: bool,
    pub used: Use,
}

const ROW: Row = Row {
    name: "",
    title: "",
    patterns: &[],
    fields: &[],
    lists: &[],
    fit: Fit::Most,
    marker: None,
    by_products: None,
    other_data: None,
    holds: None,
    has_bags: false,
    used: Use::WithRecord,
};

/// CLAM's and TRIDENT's other folders, and the logs and settings of all three tools.
const BAGS: Row = Row {
    has_bags: true,
    by_products: Some(concat!(
        r"(^|/)(contours|masks|patches|pt_files|slide_features|stitches|thumbnails|visualization)[^/]*/",
        r"|(^|/)(wsi_states|runs)/|(^|/)(_config_|_logs_|process_list_)[^/]*\.(json|txt|csv)$|\.(lock|log)$",
    )),
    ..ROW
};
const TRIDENT: Row = Row {
    name: "trident",
    title: "TRIDENT features",
    ..BAGS
};
const TRIDENT_SLIDES: Row = Row {
    title: "TRIDENT slide features",
    ..TRIDENT
};
const CLAM: Row = Row {
    name: "clam",
    title: "CLAM features",
    used: Use::Always,
    ..BAGS
};
const STAMP: Row = Row {
    name: "stamp",
    title: "STAMP features",
    by_products: Some(r"\.(jpg|log)$"),
    ..BAGS
};
const MASKS: Row = Row {
    name: "masks",
    title: "images beside masks",
    fit: Fit::All,
    ..ROW
};
const FOLDERS: Row = Row {
    fit: Fit::All,
    used: Use::Always,
    ..ROW
};

pub(super) const SPLITS_OF_CLASSES: Row = Row {
    name: "split-class-folders",
    title: "splits of class folders",
    patterns: &["{split}/{label}/**/*", "{split}/*"],
    ..FOLDERS
};
pub(super) const UNLABELLED: Row = Row {
    name: "files",
    title: "unlabelled files",
    patterns: &["*"],
    ..FOLDERS
};

pub(super) const SLIDES: Row = Row {
    name: "slides",
    title: "whole slides",
    // The other files of MIRAX's and Hamamatsu's slides, and the logs of the GDC's downloads.
    by_products: Some(r"(?i)\.(dat|ini|ngr|opt|parcel)$|/annotations\.txt$"),
    used: Use::WithSlides,
    ..ROW
};

/// Slides in some folders. The files of a DICOM slide have a folder of their own.
macro_rules! slides {
    ($title:literal, $folders:literal) => {
        Row {
            title: $title,
            patterns: &[
                concat!(
                    $folders,
                    "{slide}.{svs,tif,tiff,btf,tf8,ndpi,mrxs,scn,bif,vms,vmu,svslide,czi}"
                ),
                concat!($folders, "{slide}/*.dcm"),
                "{slide}.dcm",
            ],
            ..SLIDES
        }
    };
}

/// The folders of images, and of their masks.
macro_rules! beside {
    ($before:literal, $after:literal) => {
        &[
            (
                "image",
                concat!(
                    $before,
                    "{images,image,imgs,img,img_dir}/",
                    $after,
                    "{id:join}.*"
                ),
            ),
            (
                "mask",
                concat!(
                    $before,
                    "{masks,mask,annotations,labels,ann_dir}/",
                    $after,
                    "{id:join}.*"
                ),
            ),
        ]
    };
}

macro_rules! voc_split {
    ($split:literal) => {
        List {
            path: concat!("ImageSets/Segmentation/", $split, ".txt"),
            column: "split",
            value: Some($split),
        }
    };
}

/// The first that fits is taken.
pub(super) const ROWS: &[Row] = &[
    slides!(
        "whole slides in splits of class folders",
        "{split}/{label}/**/"
    ),
    slides!("whole slides in splits", "{split}/**/"),
    slides!("whole slides in class folders", "{label}/**/"),
    slides!("whole slides", "**/"),
    Row {
        patterns: &["{mag}/features_{field}/{slide}.h5"],
        used: Use::WithoutRecord,
        ..TRIDENT
    },
    Row {
        patterns: &["features_{field}/{slide}.h5"],
        used: Use::WithoutRecord,
        ..TRIDENT
    },
    Row {
        patterns: &["{mag}/features_{field}/{slide}.{h5,pt}"],
        fields: &[
            ("coords", "{mag}/patches/{slide}_patches.h5"),
            (
                "slide_features",
                "{mag}/slide_features_{field}/{slide}.{h5,pt}",
            ),
        ],
        ..TRIDENT
    },
    Row {
        patterns: &["features_{field}/{slide}.{h5,pt}"],
        fields: &[
            ("coords", "patches/{slide}_patches.h5"),
            ("slide_features", "slide_features_{field}/{slide}.{h5,pt}"),
        ],
        ..TRIDENT
    },
    Row {
        patterns: &["h5_files/{slide}.h5"],
        ..CLAM
    },
    Row {
        patterns: &["pt_files/{slide}.pt"],
        ..CLAM
    },
    Row {
        patterns: &["{mag}/slide_features_{field}/{slide}.{h5,pt}"],
        ..TRIDENT_SLIDES
    },
    Row {
        patterns: &["slide_features_{field}/{slide}.{h5,pt}"],
        ..TRIDENT_SLIDES
    },
    // An extractor's folder ends in a hash of STAMP's code, and a slide encoder's in what it encodes.
    Row {
        patterns: &["{field}/**/{slide}.h5"],
        marker: Some(r"^[^/]*/[^/]+-([0-9a-f]{8}|slide)/.*\.h5$"),
        other_data: Some(r"^[^/]+-pat(-[0-9a-f]{8})?/"),
        ..STAMP
    },
    Row {
        title: "STAMP patient features",
        patterns: &["{field}/{patient}.h5"],
        marker: Some(r"^[^/]*/[^/]+-pat(-[0-9a-f]{8})?/.*\.h5$"),
        ..STAMP
    },
    Row {
        patterns: &["**/{slide}.h5"],
        marker: Some(r"\.jpg$"),
        holds: Some("feats"),
        ..STAMP
    },
    Row {
        name: "slide-features",
        title: "slide features",
        patterns: &["{slide}.h5"],
        used: Use::Always,
        ..BAGS
    },
    Row {
        name: "slide-features",
        title: "slide features",
        patterns: &["{slide}.pt"],
        marker: Some(r"^(pt_files|(slide_)?features_[^/]*)/"),
        ..BAGS
    },
    // Class folders are often called 0, 1 and 2. Magnifications have their x.
    Row {
        name: "magnifications",
        title: "features by magnification",
        patterns: &["{mag}/**/{id:int}_{field}.npy"],
        marker: Some(r"^[^/]*/[^/]*[xX][^/]*/"),
        used: Use::Always,
        ..ROW
    },
    Row {
        name: "cityscapes",
        title: "Cityscapes",
        fields: &[
            (
                "image",
                "**/leftImg8bit/{split}/{city}/{id:join}_leftImg8bit.*",
            ),
            (
                "mask",
                "**/gtFine/{split}/{city}/{id:join}_gtFine_labelIds.png",
            ),
        ],
        by_products: Some(r"_(color\.png|polygons\.json)$"),
        other_data: Some(
            r"_(instanceIds|(label|instance)TrainIds|gtCoarse_labelIds|disparity|rightImg8bit)\.png$",
        ),
        ..ROW
    },
    Row {
        name: "voc",
        title: "Pascal VOC",
        fields: &[
            ("image", "JPEGImages/{id:join}.*"),
            ("mask", "SegmentationClass/{id:join}.png"),
        ],
        lists: &[voc_split!("train"), voc_split!("val"), voc_split!("test")],
        by_products: Some(r"^ImageSets/"),
        other_data: Some(r"^Segmentation(Object|Class[^/]+)/"),
        ..ROW
    },
    Row {
        name: "ade20k",
        title: "ADE20K",
        fields: &[
            ("image", "images/{split}/{id:join}.*"),
            ("mask", "annotations/{split}/{id:join}.png"),
        ],
        marker: Some(r"/ADE_[^/]*$"),
        by_products: Some(r"^(objectInfo150|sceneCategories)\.txt$"),
        other_data: Some(r"^annotations_[^/]+/"),
        ..MASKS
    },
    Row {
        fields: beside!("{split}/", ""),
        ..MASKS
    },
    Row {
        fields: beside!("", "{split}/"),
        ..MASKS
    },
    Row {
        fields: beside!("", ""),
        ..MASKS
    },
    // Its validation images may have been sorted into class folders since.
    Row {
        name: "tiny-imagenet",
        title: "Tiny ImageNet",
        patterns: &[
            "{split}/images/{label}/*",
            "{split}/images/*",
            "{split}/{label}/**/*",
        ],
        lists: &[List {
            path: "val/val_annotations.txt",
            column: "label",
            value: None,
        }],
        marker: Some(r"^[^/]*/(wnids|val/val_annotations)\.txt$"),
        by_products: Some(r"^(wnids|words)\.txt$|_boxes\.txt$"),
        fit: Fit::All,
        ..ROW
    },
    UNLABELLED,
    Row {
        name: "splits",
        title: "splits of unlabelled files",
        patterns: &["{split}/*"],
        ..FOLDERS
    },
    SPLITS_OF_CLASSES,
    Row {
        name: "class-folders",
        title: "class folders",
        patterns: &["{label}/**/*"],
        ..FOLDERS
    },
];

/// Beside the images of the last four rows: each field, with the extension of its files.
pub(super) const SIDE_FILES: [(&str, &str); 3] =
    [("text", "txt"), ("caption", "caption"), ("json", "json")];

impl Row {
    /// Whether it is one of the rows that take any files, so that what it finds is a guess.
    pub fn is_general(&self) -> bool {
        self.fit == Fit::All && self.used == Use::Always
    }
}
