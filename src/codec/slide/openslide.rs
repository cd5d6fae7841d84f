//! OpenSlide, which is loaded when a slide needs it, and decodes that slide's tiles once.

use std::ffi::{CStr, CString, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use libloading::Library;

use super::WHITE;
use super::resolution::{plausible_mpp, plausible_power};
use crate::codec::Cause;
use crate::format::{Level, Pyramid};
use crate::kernel::{Planes, Size};

/// The side of the tiles that are cut.
const TILE: usize = 256;
const VARIABLE: &str = "SHARDLENS_OPENSLIDE";
const NAMES: [&str; 4] = [
    "libopenslide.so.1",
    "libopenslide.so.0",
    "libopenslide.1.dylib",
    "libopenslide.0.dylib",
];

static PREFERRED: OnceLock<PathBuf> = OnceLock::new();
static LOADED: OnceLock<Functions> = OnceLock::new();

/// Names the OpenSlide library to try before the system's. Only the first call counts, and the
/// variable `SHARDLENS_OPENSLIDE` overrules it.
pub fn use_openslide(library: impl Into<PathBuf>) {
    PREFERRED.get_or_init(|| library.into());
}

type Handle = *mut c_void;

/// As `openslide.h` declares them.
struct Functions {
    open: unsafe extern "C" fn(*const c_char) -> Handle,
    close: unsafe extern "C" fn(Handle),
    error: unsafe extern "C" fn(Handle) -> *const c_char,
    property: unsafe extern "C" fn(Handle, *const c_char) -> *const c_char,
    level_count: unsafe extern "C" fn(Handle) -> i32,
    level_dimensions: unsafe extern "C" fn(Handle, i32, *mut i64, *mut i64),
    level_downsample: unsafe extern "C" fn(Handle, i32) -> f64,
    read_region: unsafe extern "C" fn(Handle, *mut u32, i64, i64, i32, i64, i64),
    _library: Library,
}

impl Functions {
    fn get() -> Result<&'static Self, Cause> {
        if let Some(functions) = LOADED.get() {
            return Ok(functions);
        }
        let loaded = match std::env::var_os(VARIABLE) {
            Some(path) => Self::load(path.as_ref()).map_err(|cause| {
                format!(
                    "it needs OpenSlide, and {VARIABLE} names none ({cause}); correct or unset it"
                )
            })?,
            None => {
                let mut paths = PREFERRED
                    .get()
                    .map(PathBuf::as_path)
                    .into_iter()
                    .chain(NAMES.map(Path::new));
                paths.find_map(|path| Self::load(path).ok()).ok_or(
                    "it is no TIFF with JPEG tiles, and so needs OpenSlide; run `pip install \"shardlens[slides]\"`, \
                     or install the system's libopenslide",
                )?
            }
        };
        Ok(LOADED.get_or_init(|| loaded))
    }

    fn load(path: &Path) -> Result<Self, libloading::Error> {
        // SAFETY: these names have the types above in every OpenSlide since 3.3, and the library
        // stays loaded as long as they are kept.
        unsafe {
            let library = Library::new(path)?;
            Ok(Self {
                open: *library.get(b"openslide_open")?,
                close: *library.get(b"openslide_close")?,
                error: *library.get(b"openslide_get_error")?,
                property: *library.get(b"openslide_get_property_value")?,
                level_count: *library.get(b"openslide_get_level_count")?,
                level_dimensions: *library.get(b"openslide_get_level_dimensions")?,
                level_downsample: *library.get(b"openslide_get_level_downsample")?,
                read_region: *library.get(b"openslide_read_region")?,
                _library: library,
            })
        }
    }
}

pub(super) struct OpenSlide {
    functions: &'static Functions,
    handle: Handle,
    path: PathBuf,
}

// SAFETY: OpenSlide lets several threads use one handle, except while it is closed.
unsafe impl Sync for OpenSlide {}

/// # Safety
/// `text` is null, or a C string.
unsafe fn copied(text: *const c_char) -> Option<String> {
    // SAFETY: by this function's contract.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().into())
}

impl OpenSlide {
    pub fn open(path: &Path) -> Result<Self, Cause> {
        let functions = Functions::get()?;
        let name = CString::new(path.as_os_str().as_bytes()).map_err(|cause| cause.to_string())?;
        // SAFETY: the name is a C string.
        let handle = unsafe { (functions.open)(name.as_ptr()) };
        if handle.is_null() {
            return Err("it is in no format that OpenSlide knows, or is cut short; copy the slide again, or save it as a tiled TIFF".into());
        }
        let slide = Self {
            functions,
            handle,
            path: path.into(),
        };
        slide.check().map(|()| slide)
    }

    fn check(&self) -> Result<(), Cause> {
        // SAFETY: the handle is open, and owns the message.
        let error = unsafe { copied((self.functions.error)(self.handle)) };
        error.map_or(Ok(()), |error| {
            Err(format!("OpenSlide cannot read it: {error}"))
        })
    }

    pub fn property(&self, name: &CStr) -> Option<String> {
        // SAFETY: the handle is open, and owns the value.
        unsafe { copied((self.functions.property)(self.handle, name.as_ptr())) }
    }

    pub fn pyramid(&self) -> Result<Pyramid, Cause> {
        // SAFETY: the handle is open.
        let count = unsafe { (self.functions.level_count)(self.handle) };
        let levels = (0..count.clamp(1, Pyramid::MAX_LEVELS as i32)).map(|number| {
            let (mut width, mut height) = (0, 0);
            // SAFETY: the handle is open, and a level that it lacks gives -1.
            let downsample = unsafe {
                (self.functions.level_dimensions)(self.handle, number, &mut width, &mut height);
                (self.functions.level_downsample)(self.handle, number)
            };
            let size = Size {
                width: width as usize,
                height: height as usize,
            };
            let level = Level {
                number: number as usize,
                ..Level::new(size, Size::square(TILE), downsample)
            };
            level
                .check()
                .map(|()| level)
                .map_err(|cause| format!("level {number}: {cause}"))
        });
        let number = |name| self.property(name)?.parse().ok();
        Ok(Pyramid {
            levels: levels.collect::<Result<_, _>>()?,
            mpp: plausible_mpp(number(c"openslide.mpp-x")),
            objective_power: plausible_power(number(c"openslide.objective-power")),
            ..Pyramid::default()
        })
    }

    /// A tile over white, or `None` where nothing was scanned.
    pub fn read_tile(&self, level: &Level, number: usize) -> Result<Option<Planes>, Cause> {
        // An error stays with its handle, so it may be that of another thread's tile.
        self.read(level, number)
            .or_else(|_| Self::open(&self.path)?.read(level, number))
    }

    fn read(&self, level: &Level, number: usize) -> Result<Option<Planes>, Cause> {
        let (region, mut pixels) = (level.tile_region(number), vec![0u32; TILE * TILE]);
        let [x, y] =
            [region.left, region.top].map(|at| (at as f64 * level.downsample).round() as i64);
        let (level, side) = (level.number as i32, TILE as i64);
        // SAFETY: the handle is open, and there is room for the region.
        unsafe {
            (self.functions.read_region)(self.handle, pixels.as_mut_ptr(), x, y, level, side, side)
        };
        self.check()?;
        if pixels.iter().all(|&pixel| pixel >> 24 == 0) {
            return Ok(None);
        }
        let mut tile = Planes::new(3, region.size);
        for (channel, shift) in [16, 8, 0].into_iter().enumerate() {
            // The colours come multiplied by their alpha.
            for (value, pixel) in tile.plane_mut(channel).iter_mut().zip(&pixels) {
                *value = ((pixel >> shift) as u8).saturating_add(WHITE - (pixel >> 24) as u8);
            }
        }
        Ok(Some(tile))
    }
}

impl Drop for OpenSlide {
    fn drop(&mut self) {
        // SAFETY: the handle is open, and is not used again.
        unsafe { (self.functions.close)(self.handle) }
    }
}
