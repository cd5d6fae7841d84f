//! What CIFAR's pickles hold.

use bstr::BString;

use super::numbers::Numbers;
use crate::codec::{Array, Cause};
use crate::kernel::DType;
use crate::source::arrays::{Id, Object, Pickle, ndarray};

/// Three planes of 32 × 32.
pub(super) const IMAGE_SHAPE: [usize; 3] = [3, 32, 32];
const MAX_NAME_BYTES: usize = 256;

pub(super) struct Batch {
    pub pixels: Array,
    pub count: usize,
    /// For the first key that was asked for, and any others that it has.
    pub labels: Vec<Numbers>,
}

impl Batch {
    pub fn parse(bytes: &[u8], label_keys: &[&str]) -> Result<Self, Cause> {
        let pickle = parse(bytes)?;
        let pixels = ndarray(&pickle, value(&pickle, "data")?)
            .ok_or("its \"data\" is not a NumPy array")?
            .load()?;
        let count = match (pixels.dtype(), pixels.shape()) {
            (DType::U8, &([count, 3072] | [count, 3, 32, 32])) => count,
            (DType::U8, [3072]) => 1,
            (dtype, shape) => {
                return Err(format!(
                    "its \"data\" is {dtype} of shape {shape:?}, and not uint8 rows of 3072"
                ));
            }
        };
        let is_wanted = |(at, key): &(usize, &&str)| *at == 0 || pickle.value(key).is_some();
        let labels = label_keys
            .iter()
            .enumerate()
            .filter(is_wanted)
            .map(|(_, key)| {
                let labels = labels(&pickle, value(&pickle, key)?)
                    .map(|array| Numbers::new(array, count))
                    .transpose()?;
                labels
                    .filter(|labels| labels.width == 1)
                    .ok_or_else(|| format!("its {key:?} is not a list of integers"))
            });
        Ok(Self {
            labels: labels.collect::<Result<_, _>>()?,
            pixels,
            count,
        })
    }
}

/// The list of names under `key` in a meta file.
pub(super) fn class_names(bytes: &[u8], key: &str) -> Result<Vec<BString>, Cause> {
    let pickle = parse(bytes)?;
    let wrong = || {
        format!("its {key:?} is not a list of different names of at most {MAX_NAME_BYTES} bytes")
    };
    let mut names = indexmap::IndexSet::new();
    for &id in pickle.items(value(&pickle, key)?).ok_or_else(wrong)? {
        let name = pickle.bytes(id).filter(|name| name.len() <= MAX_NAME_BYTES);
        if !name.is_some_and(|name| names.insert(BString::from(&*name))) {
            return Err(wrong());
        }
    }
    Ok(names.into_iter().collect())
}

fn parse(bytes: &[u8]) -> Result<Pickle<'_>, Cause> {
    Pickle::parse(bytes).ok_or_else(|| {
        "it is damaged, or is not a pickle of protocol 2 to 5 within the limit of 2^20 instructions; download it again".into()
    })
}

fn value(pickle: &Pickle<'_>, key: &str) -> Result<Id, Cause> {
    pickle
        .value(key)
        .ok_or_else(|| format!("it is not a dictionary with the key {key:?}, as CIFAR's files are"))
}

/// An array, or a list of Python's or NumPy's integers.
fn labels(pickle: &Pickle<'_>, id: Id) -> Option<Array> {
    let Some(items) = pickle.items(id) else {
        return ndarray(pickle, id)?.load().ok();
    };
    let integer = |&id| match (pickle.get(id), pickle.call(id)) {
        (&Object::Integer(integer), _) => Some(integer),
        (_, Some(("scalar", _))) => Numbers::new(ndarray(pickle, id)?.load().ok()?, 1)
            .ok()?
            .only_integer(),
        _ => None,
    };
    let integers: Vec<i64> = items.iter().map(integer).collect::<Option<_>>()?;
    Array::new(&[integers.len()], &integers).ok()
}
