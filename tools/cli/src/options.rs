//! The options of `pack` as the command reads them.

use std::fmt::Display;
use std::str::FromStr;

use crate::Values;

macro_rules! arguments {
    (
        $group:ident for $builder:ident: $built:ty;
        $($(#[doc = $doc:literal])+ #[arg $how:tt] $name:ident: $kind:ty, |$value:pat_param| $set:expr;)*
    ) => {
        #[derive(clap::Args, Default, PartialEq)]
        pub struct $group {
            $($(#[doc = $doc])+ #[arg $how] $name: $kind,)*
        }

        impl $group {
            pub fn apply(&self, mut $builder: $built) -> $built {
                $(for $value in Clone::clone(&self.$name).values() {
                    $builder = $set;
                })*
                $builder
            }
        }
    };
}

crate::reading_options!(arguments);
crate::storage_options!(arguments);
crate::table_options!(arguments);

fn field(text: &str) -> Result<(String, String), &'static str> {
    let (name, pattern) = text.split_once('=').ok_or("write it as NAME=PATTERN")?;
    Ok((name.trim().into(), pattern.into()))
}

fn parse<T: FromStr<Err: Display>>(text: &str) -> Result<T, String> {
    text.trim()
        .parse()
        .map_err(|cause| format!("{text:?}: {cause}"))
}

/// A tab is hard to type.
fn character(text: &str) -> Result<char, &'static str> {
    text.replace("\\t", "\t")
        .parse()
        .map_err(|_| "give one character, or \\t for a tab")
}

fn named<T: FromStr<Err: Display>>(text: &str) -> Result<(String, T), String> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok((name.trim().into(), parse(value)?))
}

fn maybe_named<T: FromStr<Err: Display>>(text: &str) -> Result<(Option<String>, T), String> {
    match text.contains('=') {
        true => named(text).map(|(name, value)| (Some(name), value)),
        false => Ok((None, parse(text)?)),
    }
}

pub fn named_list<T: FromStr<Err: Display>>(text: &str) -> Result<(String, Vec<T>), String> {
    let (name, values) = named::<String>(text)?;
    Ok((
        name,
        values
            .split_terminator(',')
            .map(parse)
            .collect::<Result<_, _>>()?,
    ))
}
