//! The options of `pack`, which the command declares, as Python gives them.

use serde_json::{Value, json};
use shardlens_cli::Values;

use crate::errors::Outcome;
use crate::forms::Form;
use crate::options::Options;

macro_rules! keywords {
    (
        $group:ident for $builder:ident: $built:ty;
        $($(#[doc = $doc:literal])+ #[arg $how:tt] $name:ident: $kind:ty, |$value:pat_param| $set:expr;)*
    ) => {
        pub struct $group;

        impl $group {
            pub fn apply(options: &Options<'_>, mut $builder: $built) -> Outcome<$built> {
                $(if options.has(stringify!($name)) {
                    for $value in <$kind>::read(options, stringify!($name))?.values() {
                        $builder = $set;
                    }
                })*
                Ok($builder)
            }

            fn declaration() -> Value {
                let options = [$(json!({
                    "name": stringify!($name),
                    "doc": [$($doc),+],
                    "annotation": <$kind>::ANNOTATION,
                    "plain": <$kind>::PLAIN,
                })),*];
                json!({ "name": stringify!($group), "options": options })
            }
        }
    };
}

shardlens_cli::reading_options!(keywords);
shardlens_cli::storage_options!(keywords);
shardlens_cli::table_options!(keywords);

pub fn declarations() -> Vec<Value> {
    vec![
        ReadingOptions::declaration(),
        StorageOptions::declaration(),
        TableOptions::declaration(),
    ]
}
