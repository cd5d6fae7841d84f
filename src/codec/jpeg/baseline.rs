//! Rewriting a JPEG from its coefficients as one baseline scan, so that it gets entry points.

use turbojpeg::{Colorspace, OutputBuf, Subsamp, Transform, Transformer};

use super::header::Header;
use super::index::Preamble;
use super::library;
use super::stored::Checked;

impl Checked {
    pub fn is_seekable(&self) -> bool {
        self.indexed.is_some()
    }

    /// Whether only the way in which its coefficients are written keeps it from being seekable.
    pub fn is_worth_rewriting(&self) -> bool {
        use Subsamp::{Gray, None, Sub2x1, Sub2x2};
        let file = &self.file;
        if self.is_seekable() || Header::parse(file).is_some() && library::is_plain(file) {
            return false;
        }
        // It gives no header for a file with stray bytes, which a rewrite leaves out.
        let header = turbojpeg::read_header(file).ok();
        let Some((colours, sampling)) = header.map(|it| (it.colorspace, it.subsamp)) else {
            return self.picture.channels < 4;
        };
        let mcus = || self.picture.size.area() / (sampling.mcu_width() * sampling.mcu_height());
        matches!(colours, Colorspace::YCbCr | Colorspace::Gray)
            && matches!(sampling, Gray | None | Sub2x1 | Sub2x2)
            && Preamble::plan(file.len(), 0, mcus().max(1)).is_some()
    }

    /// A seekable file with the same pixels and metadata, if rewriting gives one.
    pub fn rewritten(&self) -> Option<Self> {
        let (mut how, mut output) = (Transform::default(), OutputBuf::new_owned());
        how.optimize = true;
        // A mere warning counts as a failure too, so the result is judged by its pixels.
        let _ = (Transformer::new().ok()?).transform(&how, &self.file, &mut output);
        let new = Self::new(output.to_vec()).ok().filter(Self::is_seekable)?;
        // libjpeg smooths a progressive file that lacks some of its scans, and no baseline one.
        (new.pixels().ok()? == self.pixels().ok()?).then_some(new)
    }
}
