//! The options of `pack`, each declared once for the command and for Python.
//!
//! A macro hands its group to another, `$declare`. An option has its help, the command's way of
//! reading it, its name in Python, its type, and what each [value](Values) does to the builder.

/// An option's value as the values that it gives to a builder.
pub trait Values {
    /// What the builder takes.
    type Value;

    /// None if the option was not given.
    fn values(self) -> impl Iterator<Item = Self::Value>;
}

impl Values for bool {
    type Value = Self;

    fn values(self) -> impl Iterator<Item = Self> {
        self.then_some(true).into_iter()
    }
}

impl<T> Values for Option<T> {
    type Value = T;

    fn values(self) -> impl Iterator<Item = T> {
        self.into_iter()
    }
}

impl<T> Values for Vec<T> {
    type Value = T;

    fn values(self) -> impl Iterator<Item = T> {
        self.into_iter()
    }
}

/// How files become samples.
#[macro_export]
macro_rules! reading_options {
    ($declare:ident) => {
        $declare! {
            ReadingOptions for pack: shardlens::Pack;

            /// How paths become samples, as in '{mag}/*/{id:int}_{field}.npy' [default: recognised]
            #[arg(long)]
            pattern: Vec<String>, |pattern| pack.pattern(pattern);

            /// A field and the paths of its files, as in 'mask=masks/{id}.png'. Fields are joined by the
            /// placeholders that they share, and each file of the first is a sample
            #[arg(long = "field", value_name = "NAME=PATTERN", value_parser = field)]
            fields: Vec<(String, String)>, |(name, pattern)| pack.field(name, pattern);

            /// Read the source as this layout, such as class-folders [default: recognised]
            #[arg(long, value_name = "NAME")]
            layout: Option<String>, |name| pack.layout(name);

            /// Boxes, labels and keypoints: COCO's JSON, YOLO's YAML, or a folder of YOLO's or VOC's files
            /// [default: those in the source]
            #[arg(long, value_name = "PATH")]
            annotations: Vec<std::path::PathBuf>, |path| pack.annotations(path);

            /// Make columns of these values in each sample's JSON; a.b is b within a
            #[arg(long, value_name = "A,B", value_delimiter = ',')]
            json_columns: Vec<String>, |path| pack.json_column(path);

            /// Allow samples to lack this field's file
            #[arg(long, value_name = "FIELD")]
            optional: Vec<String>, |field| pack.optional(field);

            /// Which set has MNIST's file names: mnist, fashion-mnist or kmnist [default: numbered classes]
            #[arg(long)]
            name: Option<String>, |name| pack.name(name);

            /// One of EMNIST's sets: byclass, bymerge, balanced, letters, digits or mnist [default: all]
            #[arg(long)]
            subset: Option<String>, |subset| pack.subset(subset);

            /// Turn EMNIST's images, which are published transposed
            #[arg(long)]
            upright: bool, |on| pack.upright(on);

            /// Where the paths of a list start [default: beside the list]
            #[arg(long, value_name = "FOLDER")]
            root: Option<std::path::PathBuf>, |folder| pack.root(folder);
        }
    };
}

/// How values are stored, by `pack` and by a `Writer`.
#[macro_export]
macro_rules! storage_options {
    ($declare:ident) => {
        $declare! {
            StorageOptions for storage: shardlens::Storage;

            /// Replace a dataset at OUT, once the new one is complete
            #[arg(long)]
            overwrite: bool, |on| storage.overwrite(on);

            /// The size at which a shard ends [default: 536870912]
            #[arg(long, value_name = "BYTES")]
            shard_size: Option<u64>, |bytes| storage.shard_size(bytes);

            /// How images are stored without loss: auto (JPEG as it is, others as tiles) or raw
            #[arg(long, value_name = "[FIELD=]CODEC", value_parser = maybe_named::<shardlens::ImageCodec>)]
            codec: Vec<(Option<String>, shardlens::ImageCodec)>,
                |(field, codec)| storage.codec(field.as_deref(), codec);

            /// LOSSY: shrink images whose longer side exceeds N; a shrunk JPEG is stored at quality 95
            #[arg(long, value_name = "[FIELD=]N", value_parser = maybe_named::<usize>)]
            max_side: Vec<(Option<String>, usize)>,
                |(field, side)| storage.max_side(field.as_deref(), side);

            /// LOSSY: encode images as JPEG at this quality, 1 to 100, unless they have alpha or 16 bits
            #[arg(long, value_name = "[FIELD=]Q", value_parser = maybe_named::<u8>)]
            jpeg_quality: Vec<(Option<String>, u8)>,
                |(field, quality)| storage.jpeg_quality(field.as_deref(), quality);

            /// Keep what decodes of a JPEG or PNG file that is cut short
            #[arg(long)]
            allow_truncated: bool, |on| storage.allow_truncated(on);

            /// Turn images upright by their EXIF tag; a turned JPEG is stored as lossless tiles
            #[arg(long)]
            apply_exif: bool, |on| storage.apply_exif(on);

            /// Rewrite progressive JPEG files as baseline ones, which load faster and have the same pixels
            #[arg(long)]
            baseline_jpeg: bool, |on| storage.baseline_jpeg(on);

            /// Convert floating-point arrays: f16, bf16, f32 or f64
            #[arg(long, value_name = "DTYPE")]
            cast: Option<shardlens::DType>, |dtype| storage.cast(dtype);

            /// Make any other shape of this field a bad file
            #[arg(long, value_name = "FIELD=3,64,64", value_parser = named_list::<usize>)]
            shape: Vec<(String, Vec<usize>)>, |(field, shape)| storage.shape(field, shape);

            /// Drop the first axis of this array field where it is 1, as in (1, patches, channels)
            #[arg(long, value_name = "FIELD")]
            squeeze: Vec<String>, |field| storage.squeeze(field);

            /// Store this array field with byte shuffling and zstd
            #[arg(long, value_name = "FIELD")]
            compress: Vec<String>, |field| storage.compress(field);

            /// Also store this grid pooled to SIDE x SIDE, which loaders then read
            #[arg(long, value_name = "FIELD=SIDE", value_parser = named::<usize>)]
            pool: Vec<(String, usize)>, |(field, side)| storage.pool(field, side);

            /// Store pooled grids alone, and lose the full ones
            #[arg(long)]
            pool_only: bool, |on| storage.pool_only(on);

            /// This pooled field is (h*h, channels), not (channels, h*h)
            #[arg(long, value_name = "FIELD")]
            token_first: Vec<String>, |field| storage.token_first(field);

            /// The magnifications, in the order of their ids
            #[arg(long, value_name = "20x,10x", value_delimiter = ',')]
            mags: Option<Vec<String>>, |names| storage.ids("mag", names);

            /// The labels, in the order of their ids
            #[arg(long, value_name = "A,B", value_delimiter = ',')]
            classes: Option<Vec<std::ffi::OsString>>,
                |names| storage.ids("label", names.into_iter().map(|it| it.into_encoded_bytes()));
        }
    };
}

/// How a label table is read.
#[macro_export]
macro_rules! table_options {
    ($declare:ident) => {
        $declare! {
            TableOptions for table: shardlens::Labels;

            /// Rename a column of the table
            #[arg(long, value_name = "OLD=NEW", value_parser = named::<String>)]
            rename: Vec<(String, String)>, |(old, new)| table.rename(&old, &new);

            /// State a column's type: category, set, integer or float
            #[arg(long = "type", value_name = "COLUMN=TYPE", value_parser = named::<shardlens::ColumnKind>)]
            types: Vec<(String, shardlens::ColumnKind)>, |(column, kind)| table.kind(&column, kind);

            /// Make one multi-label column of several 0/1 columns
            #[arg(long = "set", value_name = "NAME=A,B,C", value_parser = named_list::<String>)]
            sets: Vec<(String, Vec<String>)>, |(name, columns)| table.set(&name, &columns);

            /// Add only these columns
            #[arg(long, value_name = "A,B", value_delimiter = ',')]
            columns: Vec<String>, |name| table.column(&name);

            /// Read this word as a missing value too
            #[arg(long, value_name = "WORD", allow_hyphen_values = true)]
            na: Vec<String>, |word| table.na(&word);

            /// What stands between the labels of a multi-label cell [default: |]
            #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
            set_separator: Option<String>, |text| table.set_separator(&text);

            /// The names of the columns of a table without a header; an empty name leaves one out
            #[arg(long, value_name = "A,B", value_delimiter = ',')]
            column_names: Option<Vec<String>>, |names| table.column_names(&names);

            /// What stands between the cells, such as ' ' or '\t' [default: recognised]
            #[arg(long, value_name = "CHARACTER", value_parser = character)]
            delimiter: Option<char>, |delimiter| table.delimiter(delimiter);

            /// The sheet of an .xlsx file [default: the first]
            #[arg(long, value_name = "NAME")]
            sheet: Option<String>, |name| table.sheet(&name);
        }
    };
}
