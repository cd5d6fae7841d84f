//! A sample's contents, encoded as the storage options ask. Any thread can do this.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::BString;

use super::arrays::{cast, in_layout_of, pool};
use super::{Storage, objects};
use crate::BadFile;
use crate::codec::file::{self, Conversion, Findings, Pixels};
use crate::codec::image::Picture;
use crate::codec::{Array, Cause, Encoding, SlideFile, array};
use crate::dataset::annotations::Likeness;
use crate::format::{Codec, Encoded, Entry, Field, FieldKind, Form, Loss, Pooled, Record};
use crate::kernel::{DType, Isa, Size, floats};
use crate::source::{Content, FileKind, Objects};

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
    /// The size of the slides that were only estimated.
    pub estimate: u64,
    /// Those on the next image that is added.
    pub objects: Option<Objects>,
    pub unmoved: Vec<Unmoved>,
    pub is_shrunk: bool,
    pub is_turned: bool,
}

/// An array that seems to hold places in an image.
pub(super) struct Unmoved {
    field: String,
    /// Shares of the image's sides hold at any size.
    are_pixels: bool,
}

impl Unmoved {
    fn of(name: &str, array: &Array) -> Option<Self> {
        let likeness = Likeness::of(name, array.shape()).filter(|_| !array.bytes().is_empty())?;
        let mut numbers = vec![0f32; array.bytes().len() / array.dtype().size()];
        floats::cast(
            Isa::best(),
            array.dtype(),
            array.bytes(),
            DType::F32,
            bytemuck::cast_slice_mut(&mut numbers),
        );
        // A point's visibility goes up to 2.
        let most = if matches!(likeness, Likeness::Points) {
            2.0
        } else {
            1.0 + 1e-3
        };
        Some(Self {
            field: name.into(),
            are_pixels: numbers.iter().any(|&number| number > most),
        })
    }
}

/// What is done with a slide, which is too large for memory.
#[derive(Clone, Debug)]
pub(super) enum Slides {
    /// It is encoded into a file in this folder.
    Spooled(PathBuf),
    Estimated,
}

/// A sample with the file that stands for it in messages, or all that is wrong with its files.
pub(super) type Prepared = Result<(Draft, PathBuf), Vec<BadFile>>;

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

    /// Counts an image file whose extension belies its content, or that holds an array.
    pub fn compare_name(&mut self, path: &Path, content: &Content) {
        if matches!(content, Content::ImageFile(bytes) if file::is_misnamed(path, bytes)) {
            self.conversions.push(Conversion::Misnamed);
        }
        if matches!(content, Content::Array(_))
            && FileKind::of(path.as_os_str().as_bytes()) == FileKind::Image
        {
            self.conversions.push(Conversion::Array);
        }
    }

    pub fn add(
        &mut self,
        storage: &Storage,
        slides: &Slides,
        name: String,
        content: Content,
    ) -> Result<(), Cause> {
        let plain = |kind, bytes| {
            Encoded::new(
                kind,
                Form {
                    codec: Codec::Raw,
                    shape: Default::default(),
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
        let mut found = Findings::default();
        let value = match content {
            Content::Array(array) => {
                self.unmoved.extend(Unmoved::of(&name, &array));
                return self.add_array(storage, name, array);
            }
            Content::Slide(file) => return self.add_slide(encoding, slides, name, &file),
            Content::ImageFile(bytes) => encoding.file(bytes, &mut loss, &mut found)?,
            Content::Pixels(pixels) => encoding.pixels(
                Pixels::new(picture(&pixels)?, pixels.bytes()),
                &mut loss,
                &mut found,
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
        let size = Picture::from_form(&value.form).map(|picture| picture.size);
        self.push(name, None, value);
        if let Some((objects, size)) = self.objects.take().zip(size) {
            for (name, array) in objects::arrays(&objects, size, &mut found)? {
                self.add_array(storage, name.into(), array)?;
            }
        }
        (self.is_shrunk, self.is_turned) = (
            self.is_shrunk || found.unshrunk.is_some(),
            self.is_turned || found.is_turned(),
        );
        self.conversions.extend(found.conversions);
        Ok(())
    }

    /// Refuses arrays that look like boxes or points, beside an image that has moved under them.
    pub fn check_unmoved(&self) -> Result<(), Cause> {
        let is_wrong = |it: &&Unmoved| self.is_turned || (self.is_shrunk && it.are_pixels);
        let Some(Unmoved { field, .. }) = self.unmoved.iter().find(is_wrong) else {
            return Ok(());
        };
        let option = if self.is_turned {
            "apply-exif turns"
        } else {
            "max-side shrinks"
        };
        Err(format!(
            "{option} the image, and would leave {field:?} where it is; drop the option, or pack from \
             annotation files, whose boxes and keypoints move too. If it holds no places, rename the field"
        ))
    }

    fn add_slide(
        &mut self,
        encoding: Encoding,
        slides: &Slides,
        name: String,
        file: &SlideFile,
    ) -> Result<(), Cause> {
        let slide = file.read_levels()?;
        let quality = encoding.jpeg_quality.filter(|_| slide.is_decoded());
        let value = match slides {
            Slides::Spooled(folder) => slide.encode(quality, Some(folder))?,
            Slides::Estimated => {
                self.estimate += slide.estimate(quality)?;
                Encoded::new(FieldKind::Slide, slide.form(), Vec::new())
            }
        };
        if encoding.jpeg_quality.is_some() {
            self.losses.push(Loss {
                field: name.clone(),
                jpeg_quality: encoding.jpeg_quality,
                encoded_as_jpeg: quality.is_some().into(),
                ..Loss::default()
            });
        }
        self.conversions.extend(slide.conversions());
        // The columns are those of a sample's first slide.
        if self
            .record
            .values
            .iter()
            .all(|(field, _)| field.kind != FieldKind::Slide)
        {
            self.named.extend(slide.columns());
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
        if let ([1, rest @ ..], true) = (array.shape(), storage.squeezed.contains(&name))
            && !rest.is_empty()
        {
            array = Array::from_bytes(array.dtype(), rest, array.bytes())
                .map_err(|error| error.to_string())?;
        }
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
            self.push(how.field_name(), Some(how), array::encode(&pooled, false)?);
        }
        Ok(())
    }
}

fn picture(pixels: &Array) -> Result<Picture, Cause> {
    let (height, width, channels) = match *pixels.shape() {
        [height, width] => (height, width, 1),
        [height, width, channels] => (height, width, channels),
        _ => (0, 0, 0),
    };
    let size = Size { width, height };
    if !size.is_allowed()
        || !(1..=4).contains(&channels)
        || !matches!(pixels.dtype(), DType::U8 | DType::U16)
    {
        return Err(format!(
            "an image's pixels must be uint8 or uint16, in the shape (height, width, channels) \
             with 1 to 4 channels, and these are {} of shape {:?}; put the channels last, and \
             scale floats to whole levels",
            pixels.dtype(),
            pixels.shape()
        ));
    }
    Ok(Picture::new(size, channels, pixels.dtype().size()))
}
