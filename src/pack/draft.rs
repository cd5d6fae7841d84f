//! A sample's contents, encoded as the storage options ask. Any thread can do this.

use std::path::Path;

use bstr::BString;

use super::Storage;
use crate::codec::file::{self, Conversion, Pixels};
use crate::codec::image::Picture;
use crate::codec::{Array, Cause, array};
use crate::format::{Codec, Encoded, Entry, Field, FieldKind, Form, Loss, Pooled, Record};
use crate::kernel::floats::{self, Pooling};
use crate::kernel::grid::{GridShape, transpose};
use crate::kernel::{DType, Isa, Size};
use crate::source::Content;

/// A record that has not yet been held against the schema.
#[derive(Default)]
pub(super) struct Draft {
    pub record: Record,
    /// Columns that come by name, and may be new.
    pub named: Vec<(String, Entry)>,
    /// The fields that hold NaN or infinity, with how many.
    pub non_finite: Vec<(String, u64)>,
    /// One for each image that a lossy option applies to.
    pub losses: Vec<Loss>,
    /// One for each thing that stands out in each image.
    pub conversions: Vec<Conversion>,
}

impl Draft {
    pub fn new(key: BString, entries: Vec<Entry>) -> Self {
        Self {
            record: Record {
                key,
                entries,
                values: Vec::new(),
            },
            ..Self::default()
        }
    }

    /// Counts an image file whose extension belies its content.
    pub fn compare_name(&mut self, path: &Path, content: &Content) {
        if matches!(content, Content::ImageFile(bytes) if file::is_misnamed(path, bytes)) {
            self.conversions.push(Conversion::Misnamed);
        }
    }

    pub fn add(&mut self, storage: &Storage, name: String, content: Content) -> Result<(), Cause> {
        let plain = |kind, bytes| {
            Encoded::new(
                kind,
                Form {
                    codec: Codec::Raw,
                    shape: Vec::new(),
                },
                bytes,
            )
        };
        let encoding = storage.images.encoding(Some(&name));
        let mut loss = Loss {
            max_side: encoding.max_side,
            jpeg_quality: encoding.jpeg_quality,
            ..Loss::default()
        };
        let value = match content {
            Content::Array(array) => return self.add_array(storage, name, array),
            Content::ImageFile(bytes) => encoding.file(bytes, &mut loss, &mut self.conversions)?,
            Content::Pixels(pixels) => encoding.pixels(
                Pixels::new(picture(&pixels)?, pixels.bytes()),
                &mut loss,
                &mut self.conversions,
            )?,
            Content::Text(text) => plain(FieldKind::Text, text.into()),
            Content::Bytes(bytes) => plain(FieldKind::Bytes, bytes),
        };
        if value.kind == FieldKind::Image && encoding.is_lossy() {
            self.losses.push(Loss {
                field: name.clone(),
                ..loss
            });
        }
        self.push(name, None, value);
        Ok(())
    }

    fn push(&mut self, name: String, pooled: Option<Pooled>, value: Encoded) {
        self.record.values.push((
            Field {
                name,
                kind: value.kind,
                pooled,
                mode: None,
            },
            value,
        ));
    }

    fn add_array(
        &mut self,
        storage: &Storage,
        name: String,
        mut array: Array,
    ) -> Result<(), Cause> {
        if let Some(shape) = storage
            .shapes
            .get(&name)
            .filter(|shape| *shape != array.shape())
        {
            return Err(format!(
                "{name:?} has shape {:?}, and must have {shape:?}",
                array.shape()
            ));
        }
        let non_finite = floats::count_non_finite(array.dtype(), array.bytes());
        if non_finite > 0 {
            self.non_finite.push((name.clone(), non_finite));
        }
        if let Some(dtype) = storage
            .cast
            .filter(|&dtype| array.dtype().is_float() && array.dtype() != dtype)
        {
            array =
                cast(&array, dtype, non_finite).map_err(|cause| format!("in {name:?}, {cause}"))?;
        }
        let (compress, mut copy) = (storage.compressed.contains(&name), None);
        if let Some(&side) = storage.pooled.get(&name) {
            let how = Pooled {
                of: name.clone(),
                side,
                token_first: storage.token_first.contains(&name),
            };
            match pool(&array, &how)? {
                Some(pooled) if storage.pool_only => {
                    array = in_layout_of(&array, pooled, how.token_first)
                }
                pooled => copy = pooled.map(|pooled| (how, pooled)),
            }
        }
        self.push(name, None, array::encode(&array, compress)?);
        if let Some((how, pooled)) = copy {
            self.push(
                format!("{} pooled to {}", how.of, how.side),
                Some(how),
                array::encode(&pooled, false)?,
            );
        }
        Ok(())
    }
}

fn picture(pixels: &Array) -> Result<Picture, Cause> {
    let (size, channels) = match *pixels.shape() {
        [height, width] => (Size { width, height }, 1),
        [height, width, channels] => (Size { width, height }, channels),
        _ => (
            Size {
                width: 0,
                height: 0,
            },
            0,
        ),
    };
    if !size.is_allowed()
        || !(1..=4).contains(&channels)
        || !matches!(pixels.dtype(), DType::U8 | DType::U16)
    {
        return Err(format!(
            "an image must be uint8 or uint16, as height x width x 1 to 4 channels, not {pixels:?}"
        ));
    }
    Ok(Picture::new(size, channels, pixels.dtype().size()))
}

fn cast(array: &Array, dtype: DType, non_finite: u64) -> Result<Array, Cause> {
    let mut result = Array::zeros(dtype, array.shape().into());
    floats::cast(
        Isa::best(),
        array.dtype(),
        array.bytes(),
        dtype,
        result.bytes_mut(),
    );
    match floats::count_non_finite(dtype, result.bytes()) - non_finite {
        0 => Ok(result),
        count => Err(format!(
            "{count} value(s) overflow {dtype}; cast to a wider type"
        )),
    }
}

/// What `Grid` and `AdaptiveAvgPool` give, or `None` if the grid is small enough already.
fn pool(array: &Array, how: &Pooled) -> Result<Option<Array>, Cause> {
    let (dtype, grid) = (
        array.dtype(),
        GridShape::parse(array.shape(), how.token_first)?,
    );
    if !floats::is_supported(dtype) {
        return Err(format!(
            "pooling takes float16, bfloat16 or float32, not {dtype}; cast it"
        ));
    }
    let pooling = Pooling::to_side(grid.size, how.side);
    if pooling.to == pooling.from {
        return Ok(None);
    }
    let planes = how
        .token_first
        .then(|| transposed(array, grid.size.area(), grid.channels_first()));
    let mut pooled = Array::zeros(
        dtype,
        GridShape {
            size: pooling.to,
            ..grid
        }
        .channels_first(),
    );
    floats::pool(
        Isa::best(),
        dtype,
        pooling,
        planes.as_ref().unwrap_or(array).bytes(),
        pooled.bytes_mut(),
    );
    Ok(Some(pooled))
}

/// Gives a pooled grid the axes of the array that it was made from.
fn in_layout_of(original: &Array, pooled: Array, token_first: bool) -> Array {
    let (channels, sides) = pooled.shape().split_at(1);
    let area = [sides.iter().product()];
    let positions = if original.shape().len() == 2 {
        &area[..]
    } else {
        sides
    };
    match token_first {
        true => transposed(&pooled, channels[0], [positions, channels].concat()),
        false => transposed(&pooled, 1, [channels, positions].concat()),
    }
}

fn transposed(array: &Array, rows: usize, shape: Vec<usize>) -> Array {
    let mut result = Array::zeros(array.dtype(), shape);
    transpose(
        array.dtype().size(),
        rows,
        array.bytes(),
        result.bytes_mut(),
    );
    result
}
