//! The coordinate files of CLAM and TRIDENT.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::codec::{Array, Cause};
use crate::format::{Entry, Pyramid, open_regular};
use crate::kernel::DType;
use crate::source::ArrayFormat;
use crate::spelling::spelled_path;

pub(super) struct Coords {
    pub corners: Vec<[i32; 2]>,
    /// The side of a patch in pixels of level 0, if the file says.
    pub side: Option<f64>,
}

/// The file of a slide, in a tool's `patches` folder or in the one that holds that.
pub(super) fn find(folder: &Path, slide: &[u8]) -> Option<PathBuf> {
    let names = ["_patches.h5", ".h5"].map(|end| [slide, end.as_bytes()].concat());
    let folders = [folder.into(), folder.join("patches")];
    let mut paths = folders.iter().flat_map(|folder| {
        names
            .iter()
            .map(|name| folder.join(OsStr::from_bytes(name)))
    });
    paths.find(|path| !slide.starts_with(b"/") && path.is_file())
}

impl Coords {
    pub fn read(path: &Path, slide: &Pyramid) -> Result<Self, Cause> {
        Self::parse(path, slide)
            .map_err(|cause| format!("its coordinates in {}: {cause}", spelled_path(path)))
    }

    fn parse(path: &Path, slide: &Pyramid) -> Result<Self, Cause> {
        const REMEDY: &str = "give the folder that was made from these slides";
        let file = open_regular(path).map_err(|cause| format!("it cannot be opened: {cause}"))?;
        let (array, attributes) = ArrayFormat::Hdf5.read_named(file, "coords")?;
        let number = |name: &str| match attributes.iter().find(|(own, _)| own == name)?.1 {
            Entry::Integer(number) => Some(number as f64),
            Entry::Float(number) => Some(number),
            _ => None,
        };
        let size = slide.size();
        if let Some((width, height)) = number("level0_width").zip(number("level0_height"))
            && (width, height) != (size.width as f64, size.height as f64)
        {
            return Err(format!(
                "they are for a slide {width} wide and {height} high, and this one is {size}; {REMEDY}"
            ));
        }
        let side = match (number("patch_size_level0"), number("patch_level")) {
            (None, Some(level)) => {
                let own = slide.levels.get(level as usize);
                let own = own.ok_or_else(|| {
                    format!("they are for level {level}, which the slide lacks; {REMEDY}")
                })?;
                number("patch_size").map(|side| side * own.downsample)
            }
            (side, _) => side,
        };
        let corner = |&[x, y]: &[f64; 2]| {
            let reach = -side.unwrap_or(0.0).min(1e6);
            if (reach..size.width as f64).contains(&x) && (reach..size.height as f64).contains(&y) {
                return Ok([x, y].map(|at| at.round() as i32));
            }
            Err(format!(
                "the patch at x {x}, y {y} lies outside the slide, which is {size}; {REMEDY}"
            ))
        };
        let corners = numbers(&array)?
            .as_chunks()
            .0
            .iter()
            .map(corner)
            .collect::<Result<_, _>>()?;
        Ok(Self { corners, side })
    }
}

fn numbers(array: &Array) -> Result<Vec<f64>, Cause> {
    fn each<T: bytemuck::Pod>(array: &Array, widen: fn(T) -> f64) -> Vec<f64> {
        bytemuck::cast_slice(array.bytes())
            .iter()
            .copied()
            .map(widen)
            .collect()
    }
    Ok(match (array.shape(), array.dtype()) {
        ([0, ..], _) => Vec::new(),
        ([_, 2], DType::I64) => each(array, |it: i64| it as f64),
        ([_, 2], DType::I32) => each::<i32>(array, f64::from),
        ([_, 2], DType::U32) => each::<u32>(array, f64::from),
        ([_, 2], DType::F32) => each::<f32>(array, f64::from),
        ([_, 2], DType::F64) => each::<f64>(array, f64::from),
        _ => {
            return Err(format!(
                "\"coords\" is {array:?}; save it as rows of x and y, in int64"
            ));
        }
    })
}
