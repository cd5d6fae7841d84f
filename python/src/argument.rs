//! The types that an argument can have, in the words of an error message.

use std::ffi::OsString;
use std::path::PathBuf;

use numpy::{Element, PyReadonlyArray1, PyReadonlyArray3};

use crate::options::Options;

pub trait Argument {
    /// What to give, such as "a number".
    fn wanted() -> String;

    /// What to give for several.
    fn several() -> String {
        format!("values that are each {}", Self::wanted())
    }
}

macro_rules! wanted {
    ($($($kind:ty),+ => $words:literal;)+) => {
        $($(impl Argument for $kind {
            fn wanted() -> String {
                $words.into()
            }
        })+)+
    };
}

wanted! {
    bool => "True or False";
    u8 => "an int from 0 to 255";
    u16 => "an int from 0 to 65535";
    u32, u64, usize => "an int that is not negative";
    isize => "an int";
    f32, f64 => "a number";
    String, OsString => "a str";
    char => "one character";
    PathBuf => "a path";
    Options<'_> => "an object of shardlens";
}

impl<T: Argument> Argument for Option<T> {
    fn wanted() -> String {
        T::wanted()
    }
}

impl<T: Argument> Argument for Vec<T> {
    fn wanted() -> String {
        T::several()
    }
}

impl<T: Argument, const COUNT: usize> Argument for [T; COUNT] {
    fn wanted() -> String {
        format!("{COUNT} {}", T::several())
    }
}

/// An item of a dict.
impl<K, V: Argument> Argument for (K, V) {
    fn wanted() -> String {
        format!("{} for each name", V::wanted())
    }

    fn several() -> String {
        Self::wanted()
    }
}

impl<T: Element> Argument for PyReadonlyArray1<'_, T> {
    fn wanted() -> String {
        "a flat array of numbers".into()
    }
}

impl Argument for PyReadonlyArray3<'_, u8> {
    fn wanted() -> String {
        "an RGB image, as uint8 of height x width x 3".into()
    }
}
