//! The forms that a declared argument can take, in Python and on its way to the library.

use std::ffi::OsString;
use std::path::PathBuf;

use shardlens::{ColumnKind, DType, ImageCodec};

use crate::errors::Outcome;
use crate::options::Options;

pub trait Form {
    type Value;

    /// The argument's type in Python.
    const ANNOTATION: &str;
    /// Python that makes one way of writing it out of all those that are allowed, which are `{}`.
    const PLAIN: &str;

    fn read(options: &Options<'_>, name: &str) -> Outcome<Self::Value>;
}

/// Each row has a form, its Python, and the type that it is read as, perhaps by way of another.
macro_rules! forms {
    ($(
        $form:ty: $annotation:literal, $plain:literal => $value:ty
        $(, |$raw:ident: $given:ty| $convert:expr)?;
    )*) => {$(
        impl $crate::forms::Form for $form {
            type Value = $value;

            const ANNOTATION: &str = $annotation;
            const PLAIN: &str = $plain;

            fn read(options: &$crate::options::Options<'_>, name: &str) -> $crate::errors::Outcome<$value> {
                let value = options.get(name);
                $(let value = value.and_then(|$raw: $given| Ok($convert));)?
                value
            }
        }
    )*};
}
pub(crate) use forms;

fn parsed<K, T>(pairs: Vec<(K, String)>) -> Outcome<Vec<(K, T)>>
where
    T: std::str::FromStr<Err = shardlens::Error>,
{
    let parse = |(key, text): (K, String)| Ok((key, text.parse()?));
    pairs.into_iter().map(parse).collect()
}

forms! {
    bool: "bool", "{}" => Self;
    u8: "int", "{}" => Self;
    usize: "int", "{}" => Self;
    f64: "float", "{}" => Self;
    String: "str", "{}" => Self;
    DType: "object", "dtype_name({})" => Self, |name: String| name.parse()?;
    Option<bool>: "bool | None", "{}" => Self;
    Option<u64>: "int | None", "{}" => Self;
    Option<usize>: "int | None", "{}" => Self;
    Option<f64>: "float | None", "{}" => Self;
    Option<char>: "str | None", "{}" => Self;
    Option<String>: "str | None", "{}" => Self;
    Option<PathBuf>: "Path | None", "as_path({})" => Self;
    Vec<PathBuf>: "Path | Iterable[Path] | None", "as_paths({})" => Self;
    Option<DType>: "object", "dtype_name({})" => Self, |name: String| Some(name.parse()?);
    Vec<String>: "Words | None", "words({})" => Self;
    Option<Vec<String>>: "Iterable[str | float] | None", "texts({})" => Self;
    Option<Vec<OsString>>: "Iterable[object] | None", "texts({})" => Self;
    Vec<(String, String)>: "Mapping[str, Names] | None", "each_pair(name, {})" => Self;
    Vec<(String, usize)>: "Mapping[str, int] | None", "pairs(name, {})" => Self;
    Vec<(String, Vec<usize>)>: "Mapping[str, Sequence[int]] | None", "listed_pairs(name, {})" => Self;
    Vec<(String, Vec<String>)>: "Mapping[str, Sequence[str]] | None", "pairs(name, {})" => Self;
    Vec<(String, ColumnKind)>: "Mapping[str, str] | None", "pairs(name, {})" => Self,
        |pairs: Vec<(String, String)>| parsed(pairs)?;
    Vec<(Option<String>, u8)>: "int | Mapping[str, int] | None", "by_field({})" => Self;
    Vec<(Option<String>, usize)>: "int | Mapping[str, int] | None", "by_field({})" => Self;
    Vec<(Option<String>, ImageCodec)>: "str | Mapping[str, str] | None", "by_field({})" => Self,
        |pairs: Vec<(Option<String>, String)>| parsed(pairs)?;
}
