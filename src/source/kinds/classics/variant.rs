//! Which of MNIST's kin some files are, and what its classes are called.

use bstr::BString;

use crate::Result;
use crate::error::require;
use crate::source::kinds::options::Reading;
use crate::wording::{NAME_OPTION, SUBSET, UPRIGHT_OPTION};

const DIGITS: &str =
    "0 - zero,1 - one,2 - two,3 - three,4 - four,5 - five,6 - six,7 - seven,8 - eight,9 - nine";
const CLOTHES: &str = "T-shirt/top,Trouser,Pullover,Dress,Coat,Sandal,Shirt,Sneaker,Bag,Ankle boot";
const KANA: &str = "o,ki,su,tsu,na,ha,ma,ya,re,wo";
pub(super) const EMNIST_SUBSETS: [&str; 6] = [
    "byclass", "bymerge", "balanced", "letters", "digits", "mnist",
];

/// What file names tell apart.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Family {
    Mnist,
    Emnist,
    Qmnist,
}

/// A file of images with its file of labels.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Pair {
    pub family: Family,
    pub subset: Option<&'static str>,
    /// Puts train before test, and that before the rest.
    rank: u8,
    pub split: String,
}

impl Pair {
    /// From what precedes `-images` or `-labels` in a file's name.
    pub fn of(prefix: &str) -> Self {
        let emnist = EMNIST_SUBSETS.into_iter().find_map(|subset| {
            let split = prefix
                .strip_prefix("emnist-")?
                .strip_prefix(subset)?
                .strip_prefix('-')?;
            Some((Family::Emnist, Some(subset), split))
        });
        let (family, subset, split) = match (prefix, prefix.strip_prefix("qmnist-")) {
            ("t10k", _) => (Family::Mnist, None, "test"),
            ("xnist", _) => (Family::Qmnist, None, "nist"),
            (_, Some(split)) => (Family::Qmnist, None, split),
            _ => emnist.unwrap_or((Family::Mnist, None, prefix)),
        };
        let rank = ["train", "test"]
            .iter()
            .take_while(|&&known| known != split)
            .count() as u8;
        Self {
            family,
            subset,
            rank,
            split: split.into(),
        }
    }
}

/// The set's name and, unless they are unknown or depend on the subset, its classes.
pub(super) fn identify(
    family: Family,
    reading: &Reading,
) -> Result<(String, Option<Vec<BString>>)> {
    require!(
        family == Family::Emnist || (reading.subset.is_none() && !reading.upright),
        "{SUBSET} and {UPRIGHT_OPTION} are for EMNIST, and these are not its files; leave them out"
    );
    let name = reading
        .name
        .as_ref()
        .map(|name| name.to_lowercase().replace(['-', '_'], ""));
    let (title, classes) = match (family, name.as_deref()) {
        (Family::Mnist, None) => {
            let title = format!(
                "IDX files; the labels are numbers, as several sets have these file names \
             ({NAME_OPTION:+} mnist, fashion-mnist or kmnist names them)"
            );
            return Ok((title, None));
        }
        (Family::Mnist, Some("mnist")) => ("MNIST", Some(DIGITS)),
        (Family::Mnist, Some("fashionmnist" | "fashion")) => ("Fashion-MNIST", Some(CLOTHES)),
        (Family::Mnist, Some("kmnist")) => ("KMNIST", Some(KANA)),
        (Family::Emnist, None | Some("emnist")) => ("EMNIST", None),
        (Family::Qmnist, None | Some("qmnist")) => ("QMNIST", Some(DIGITS)),
        _ => {
            return Err(crate::Error::Usage(format!(
                "{NAME_OPTION:+} {:?} does not fit these files; it is mnist, fashion-mnist or \
                 kmnist, for files named as MNIST's are",
                reading.name.as_deref().unwrap_or_default()
            )));
        }
    };
    Ok((
        title.into(),
        classes.map(|classes| classes.split(',').map(BString::from).collect()),
    ))
}

pub(super) fn emnist_classes(subset: &str) -> Vec<BString> {
    let unmerged = ('0'..='9').chain('A'..='Z');
    let characters: Vec<char> = match subset {
        "byclass" => unmerged.chain('a'..='z').collect(),
        "bymerge" | "balanced" => unmerged.chain("abdefghnqrt".chars()).collect(),
        "letters" => ('a'..='z').collect(),
        _ => ('0'..='9').collect(),
    };
    // Letters are labelled from 1.
    let unused = (subset == "letters").then(|| "N/A".into());
    unused
        .into_iter()
        .chain(
            characters
                .iter()
                .map(|character| character.to_string().into()),
        )
        .collect()
}

/// For a source that is not read as IDX files.
pub(in crate::source) fn refuse_options(reading: &Reading) -> Result<()> {
    require!(
        reading.name.is_none() && reading.subset.is_none() && !reading.upright,
        "{NAME_OPTION}, {SUBSET} and {UPRIGHT_OPTION} are for the IDX files of MNIST and its kin, \
         and this source is not read as those; leave them out"
    );
    Ok(())
}
