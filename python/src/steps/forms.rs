//! The forms that only the arguments of steps take.

use numpy::PyReadonlyArray3;
use shardlens::Array;
use shardlens::transform::{
    AutoAugmentPolicy, BoxFormat, Filter, PaddingMode, Short, Step, TimmChange,
};

use super::list;
use crate::errors::Outcome;
use crate::forms::{Form, forms};
use crate::options::Options;

macro_rules! named_forms {
    ($($form:ident: $annotation:literal, $plain:literal => $value:ty $(, |$raw:ident: $given:ty| $convert:expr)?;)*) => {
        $(pub struct $form;)*
        forms! { $($form: $annotation, $plain => $value $(, |$raw: $given| $convert)?;)* }
    };
}

named_forms! {
    Pair: "Size | Varying", "sized({}, lambda it: spread(it, 2))" => [usize; 2];
    Side: "int | Varying", "{}" => usize;
    SideOrPair: "Size | Varying", "sized({}, as_list)" => Vec<usize>;
    Sizes: "Sequence[Sequence[int]]", "{}" => Vec<[usize; 2]>;
    Format: "object", "str(getattr({}, 'value', {}))" => BoxFormat, |name: String| name.parse()?;
    MaybePair: "Size | None", "maybe(spread, {}, 2)" => Option<[usize; 2]>;
    Counts: "int | Sequence[int]", "as_list({})" => Vec<usize>;
    Border: "Size", "spread({}, 4)" => [isize; 4];
    MaybeBorder: "Size | None", "spread(0 if {} is None else {}, 4)" => [usize; 4];
    Fill: "int | Sequence[int] | None", "spread(0 if {} is None else {}, 3)" => [u8; 3];
    Mode: "str", "{}" => PaddingMode, |name: String| name.parse()?;
    OneFilter: "Filter", "filter_name({})" => Filter, |name: String| name.parse()?;
    FilterName: "Filter", "filter_name({})" => String;
    Filters: "Filter | Sequence[Filter]", "[*map(filter_name, as_list({}))]" => Vec<Filter>,
        |names: Vec<String>| names.iter().map(|name| name.parse()).collect::<Result<_, _>>()?;
    Span: "Sequence[float]", "{}" => [f64; 2];
    MaybeSpan: "Sequence[float] | None", "{}" => Option<[f64; 2]>;
    Spread: "float | Sequence[float]", "spread({}, 2)" => [f64; 2];
    Angles: "float | Sequence[float]", "angles({})" => [f64; 2];
    Shears: "float | Sequence[float] | None", "shears({})" => [f64; 4];
    Floats: "float | Sequence[float]", "as_list({})" => Vec<f32>;
    Means: "float | Sequence[float]", "means({})" => Vec<f32>;
    Single: "float", "{}" => f32;
    FloatsOrNoise: "float | Sequence[float] | str", "floats_or_noise({})" => Option<Vec<f32>>;
    Qualities: "int | Sequence[int] | None", "maybe(spread, {}, 2)" => Option<[u32; 2]>;
    Choices: "Sequence[int] | None", "{}" => Option<Vec<u32>>;
    Weights: "Sequence[float] | None", "maybe(as_list, {})" => Option<Vec<f64>>;
    Steps: "Steps", "{}" => Vec<Step>, |steps: Vec<Options<'_>>| list(steps)?;
    Lists: "Sequence[Steps]", "as_list({})" => Vec<Vec<Step>>,
        |lists: Vec<Vec<Options<'_>>>| lists.into_iter().map(list).collect::<Outcome<_>>()?;
    NamedLists: "Mapping[str, Steps]", "named_steps({})" => Vec<(String, Vec<Step>)>,
        |lists: Vec<(String, Vec<Options<'_>>)>| {
            let read = |(name, steps)| Ok((name, list(steps)?));
            lists.into_iter().map(read).collect::<Outcome<_>>()?
        };
    MaybeFill: "int | Sequence[int] | None", "maybe(spread, {}, 3)" => Option<[u8; 3]>;
    Policy: "object", "str(getattr({}, 'value', {}))" => AutoAugmentPolicy, |name: String| name.parse()?;
    // torchvision and timm write -1 for a depth that is drawn.
    Depth: "int", "{}" => usize, |depth: isize| depth.max(0).unsigned_abs();
    Changes: "Sequence[Step]", "as_list({})" => Vec<TimmChange>,
        |changes: Vec<Options<'_>>| changes.iter().map(super::augment::timm_change).collect::<Outcome<_>>()?;
    Pixels: "object", "pixels({})" => Array, |pixels: PyReadonlyArray3<'_, u8>| array(&pixels)?;
    MaybePixels: "object", "None if {} is None else pixels({})" => Option<Array>,
        |pixels: Option<PyReadonlyArray3<'_, u8>>| pixels.as_ref().map(array).transpose()?;
    WhenShort: "str", "{}" => Short, |name: String| name.parse()?;
    Code: "Callable[..., Any]", "{}" => crate::functions::Callable;
    // torchvision has it, and here it means nothing.
    InPlace: "bool", "" => Option<bool>;
}

fn array(pixels: &PyReadonlyArray3<'_, u8>) -> shardlens::Result<Array> {
    let pixels = pixels.as_array();
    Array::new(pixels.shape(), &Vec::from_iter(pixels.iter().copied()))
}

/// A spread around no change, a range, or nothing.
pub enum Jitter {
    Spread(f64),
    Range([f64; 2]),
}

impl Form for Jitter {
    type Value = Self;

    const ANNOTATION: &str = "float | Sequence[float] | None";
    const PLAIN: &str = "{}";

    fn read(options: &Options<'_>, name: &str) -> Outcome<Self> {
        match options.get::<Option<f64>>(name) {
            Ok(spread) => Ok(Self::Spread(spread.unwrap_or(0.0))),
            Err(_) => options.get(name).map(Self::Range),
        }
    }
}
