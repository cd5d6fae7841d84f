//! Every option and call that a message names.

use super::Spelling;

macro_rules! spellings {
    ($($name:ident: $script:literal $(or $python:literal)?, $rust:literal;)*) => {
        $(pub(crate) const $name: Spelling = Spelling {
            script: $script,
            python: concat!($($python)?),
            rust: $rust,
        };)*
    };
}

// The command's options, each with Python's keyword.
spellings! {
    ALLOW_TRUNCATED: "--allow-truncated" or "allow_truncated=True", "Storage::allow_truncated";
    ANNOTATIONS: "--annotations" or "annotations=", "Pack::annotations";
    APPEND: "--append" or "append=True", "Pack::append";
    APPLY_EXIF: "--apply-exif" or "apply_exif=True", "Storage::apply_exif";
    BASELINE_JPEG: "--baseline-jpeg" or "baseline_jpeg=True", "Storage::baseline_jpeg";
    CAST: "--cast" or "cast=", "Storage::cast";
    CLASSES_OPTION: "--classes" or "classes=", "Storage::ids";
    CODEC: "--codec" or "codec=", "Storage::codec";
    COLUMNS_OPTION: "--columns" or "columns=", "Labels::column";
    COLUMN_NAMES: "--column-names" or "column_names=", "Labels::column_names";
    COMPARED_FIELD: "--field" or "field=", "the argument `field`";
    COMPRESS: "--compress" or "compress=", "Storage::compress";
    DELIMITER: "--delimiter" or "delimiter=", "Labels::delimiter";
    DROP: "--drop" or "drop=True", "Repair::drop_damaged";
    DRY_RUN: "--dry-run" or "dry_run=True", "Pack::dry_run";
    EXPECT: "--expect" or "expect=", "Verifier::expect";
    FIELD: "--field" or "fields=", "Pack::field";
    JPEG_QUALITY: "--jpeg-quality" or "jpeg_quality=", "Storage::jpeg_quality";
    JSON_COLUMNS: "--json-columns" or "json_columns=", "Pack::json_column";
    LABELS_OPTION: "--labels" or "labels=", "Pack::labels";
    LAYOUT: "--layout" or "layout=", "Pack::layout";
    MAGS: "--mags" or "mags=", "Storage::ids";
    MAX_SIDE: "--max-side" or "max_side=", "Storage::max_side";
    NA: "--na" or "na=", "Labels::na";
    NAME_OPTION: "--name" or "name=", "Pack::name";
    ON: "--on" or "on=", "Labels::on";
    OPTIONAL: "--optional" or "optional=", "Pack::optional";
    OVERWRITE: "--overwrite" or "overwrite=True", "Storage::overwrite";
    OVERWRITE_JOB: "--overwrite" or "overwrite=True", "the job's method overwrite";
    PATTERN: "--pattern" or "pattern=", "Pack::pattern";
    POOL: "--pool" or "pool=", "Storage::pool";
    POOL_ONLY: "--pool-only" or "pool_only=True", "Storage::pool_only";
    RENAME: "--rename" or "rename=", "Labels::rename";
    ROOT: "--root" or "root=", "Pack::root";
    SET: "--set" or "sets=", "Labels::set";
    SET_SEPARATOR: "--set-separator" or "set_separator=", "Labels::set_separator";
    SHAPE: "--shape" or "shape=", "Storage::shape";
    SHEET: "--sheet" or "sheet=", "Labels::sheet";
    SKIP_BAD: "--skip-bad" or "skip_bad=True", "Pack::skip_bad";
    SQUEEZE: "--squeeze" or "squeeze=", "Storage::squeeze";
    SUBSET: "--subset" or "subset=", "Pack::subset";
    TOKEN_FIRST: "--token-first" or "token_first=", "Storage::token_first";
    TYPE: "--type" or "types=", "Labels::kind";
    UPRIGHT_OPTION: "--upright" or "upright=True", "Pack::upright";
}

// Commands, and what only Python has.
spellings! {
    ALL_GLASS: "tissue=0", "Patches::tissue(0.0)";
    AS_IMAGE: "Writer(fields={NAME: \"image\"})", "Content::Pixels";
    CONCAT: "Dataset([...])", "Dataset::concat";
    COPY_CALL: "`shardlens copy FROM TO`", "Transfer::run";
    DROP_INCOMPLETE: "drop_incomplete=True", "true for drop_incomplete";
    JOIN: "Dataset.join", "Dataset::join";
    JOIN_ON: "on=", "Joining::on";
    JOIN_PREFIX: "prefix=\"other_\"", "Joining::prefix(\"other_\")";
    LOSSY_FIELD: "--max-side FIELD=512 or max_side={\"FIELD\": 512}", "max_side(Some(\"FIELD\"), 512)";
    MAP_BATCH: "map_batch", "your own loop";
    MAP_SAMPLE: "map_sample", "your own code, with LoaderBuilder::collate_later";
    MASKS_OFF: "masks=False", "masks(false)";
    MASKS_ON: "masks=True", "masks(true)";
    NOISE: "value=\"random\"", "RandomErasing::noise";
    NO_ANTIALIAS: "antialias=False", "antialias(false)";
    ONE_RANK: "world_size=1", "Ranks::new(0, 1)";
    ON_FLOATS: "run torchvision's own with Python(step)", "do its work in the function";
    PACK_CALL: "`shardlens pack SOURCE OUT`", "Pack::new([SOURCE]).run(OUT)";
    PACK_LABELS: "pack --labels", "Pack::labels";
    PACK_SHAPE: "`pack --shape`", "Storage::shape";
    PACK_SQUEEZE: "`pack --squeeze`", "Storage::squeeze";
    PREVIEW_CALL: "`shardlens preview`", "Preview::builder";
    READ_FIELDS: "fields=[...]", "LoaderBuilder::fields";
    REPAIR_FROM_SOURCE: "`shardlens repair --source`", "Repair::source";
    REPAIR_CALL: "`shardlens repair`", "Repair::run";
    REPLACE: "replace=True", "true for replace";
    RESUME: "Writer(resume=True)", "WriterBuilder::resume";
    SHOW_CLASSES: "`shardlens info --json`", "Dataset::classes";
    SHOW_FINGERPRINT: "`shardlens info`", "Dataset::fingerprint";
    SHOW_SAMPLES: "`shardlens ls`", "Dataset::filter";
    SHOW_SCHEMA: "`shardlens info`", "Dataset::schema";
    STATED_RANKS: "rank and world_size", "LoaderBuilder::ranks";
    TABLE_ON: "on=", "Labels::on";
    VERIFY_SOURCE: "`verify --source`", "Pack::verify";
    WHERE: "where", "Dataset::filter";
    WITHOUT_MASKS: "Python(step, masks=False)", "Function::masks(false)";
    WITH_MASKS: "Python(step, masks=True)", "Function::masks(true)";
}
