//! The header of a sequential Huffman JPEG (T.81, annex B), if it is of a kind that we decode.

use crate::kernel::jpeg::{QuantTable, Sampling, ZIGZAG};
use crate::kernel::{Region, Size};

pub(super) const START_OF_IMAGE: &[u8] = &[0xff, 0xd8];
pub(super) const END_OF_IMAGE: &[u8] = &[0xff, 0xd9];

/// A Huffman table as a file defines it: how many codes have each of 16 lengths, then the symbols.
pub(super) type Definition<'a> = &'a [u8];

pub(super) struct Header<'a> {
    pub size: Size,
    /// `None` for grey.
    pub sampling: Option<Sampling>,
    /// Whether the components are red, green and blue.
    pub is_rgb: bool,
    /// One or three.
    pub components: Vec<Component<'a>>,
    /// The MCUs between two restart markers.
    pub restart_interval: usize,
    /// Where the entropy-coded data starts.
    pub len: usize,
}

pub(super) struct Component<'a> {
    pub steps: QuantTable,
    /// For the mean, and for the other coefficients.
    pub codes: [Definition<'a>; 2],
    /// Its blocks in an MCU.
    pub blocks: Size,
}

#[derive(Default)]
struct Segments<'a> {
    frame: Option<&'a [u8]>,
    steps: [Option<QuantTable>; 4],
    codes: [[Option<Definition<'a>>; 4]; 2],
    restart_interval: u16,
}

impl<'a> Header<'a> {
    /// Whatever is unusual or wrong gives `None`, and is left to libjpeg-turbo.
    pub fn parse(file: &'a [u8]) -> Option<Self> {
        Self::parse_after(Segments::default(), file)
    }

    /// The header of a file whose `tables` may lie apart, as a file with no image (T.81, B.5).
    pub fn parse_abbreviated(tables: &'a [u8], file: &'a [u8], is_rgb: bool) -> Option<Self> {
        let mut seen = Segments::default();
        if !tables.is_empty() {
            (seen.read(tables)? == END_OF_IMAGE).then_some(())?;
        }
        let header = Self::parse_after(seen, file)?;
        let is_rgb = is_rgb && header.sampling.is_some();
        (!is_rgb || header.sampling == Some(Sampling::Full)).then_some(Self { is_rgb, ..header })
    }

    fn parse_after(mut seen: Segments<'a>, file: &'a [u8]) -> Option<Self> {
        let mut rest = seen.read(file)?;
        let (0xda, scan) = take_segment(&mut rest)? else {
            return None;
        };
        seen.with_scan(scan, file.len() - rest.len())
    }

    /// The pixels in an MCU.
    pub fn mcu(&self) -> Size {
        let Size { width, height } = self.components[0].blocks;
        Size {
            width: 8 * width,
            height: 8 * height,
        }
    }

    /// The MCUs that some pixels depend on.
    pub fn mcus_for(&self, region: Region) -> Region {
        let chroma = self.sampling.map(|it| it.chroma_region(self.size, region));
        let chroma = chroma.map(|samples| samples.cells(Size::square(8)));
        chroma
            .into_iter()
            .fold(region.cells(self.mcu()), Region::hull)
    }

    /// The MCUs in the image.
    pub fn grid(&self) -> Size {
        Size {
            width: self.size.width.div_ceil(self.mcu().width),
            height: self.size.height.div_ceil(self.mcu().height),
        }
    }
}

/// A marker, and the body of its segment.
fn take_segment<'a>(rest: &mut &'a [u8]) -> Option<(u8, &'a [u8])> {
    let &[0xff, marker, high, low, ..] = *rest else {
        return None;
    };
    let segment = rest.split_off(..2 + usize::from(u16::from_be_bytes([high, low])))?;
    Some((marker, segment.get(4..)?))
}

impl<'a> Segments<'a> {
    /// Reads up to a scan or the end of the image, and gives what is left.
    fn read(&mut self, file: &'a [u8]) -> Option<&'a [u8]> {
        let mut rest = file.strip_prefix(START_OF_IMAGE)?;
        while !matches!(rest, [0xff, 0xd9 | 0xda, ..]) {
            match take_segment(&mut rest)? {
                (0xc0 | 0xc1, body) if self.frame.is_none() => self.frame = Some(body),
                (0xc4, body) => self.define_codes(body)?,
                (0xdb, body) => self.define_steps(body)?,
                (0xdd, body) => self.restart_interval = u16::from_be_bytes(body.try_into().ok()?),
                (0xe0..=0xef | 0xfe, _) => {}
                _ => return None,
            }
        }
        Some(rest)
    }

    fn define_codes(&mut self, mut body: &'a [u8]) -> Option<()> {
        while let Some(&slot) = body.split_off_first() {
            let symbols: usize = body
                .get(..16)?
                .iter()
                .map(|&count| usize::from(count))
                .sum();
            let class = self.codes.get_mut(usize::from(slot >> 4))?;
            *class.get_mut(usize::from(slot & 15))? = Some(body.split_off(..16 + symbols)?);
        }
        Some(())
    }

    fn define_steps(&mut self, mut body: &[u8]) -> Option<()> {
        while let Some(&slot) = body.split_off_first() {
            let (width, mut table) = (if slot < 16 { 1 } else { 2 }, [0; 64]);
            for (bytes, position) in body.split_off(..64 * width)?.chunks(width).zip(ZIGZAG) {
                table[usize::from(position)] = bytes
                    .iter()
                    .fold(0, |step, &byte| step << 8 | u16::from(byte));
            }
            *self.steps.get_mut(usize::from(slot & 15))? = Some(table);
        }
        Some(())
    }

    fn with_scan(self, scan: &[u8], len: usize) -> Option<Header<'a>> {
        let &[8, a, b, c, d, count, ref declared @ ..] = self.frame? else {
            return None;
        };
        let (declared, []) = declared.as_chunks::<3>() else {
            return None;
        };
        // One scan holds every component and every coefficient.
        let (selected, []) = scan
            .strip_prefix(&[count])?
            .strip_suffix(&[0, 63, 0])?
            .as_chunks::<2>()
        else {
            return None;
        };
        let (sampling, width, height) = match declared {
            [_] => (None, 1, 1),
            [[_, 0x11, _], [_, 0x11, _], [_, 0x11, _]] => (Some(Sampling::Full), 1, 1),
            [[_, 0x21, _], [_, 0x11, _], [_, 0x11, _]] => (Some(Sampling::HalfWidth), 2, 1),
            [[_, 0x22, _], [_, 0x11, _], [_, 0x11, _]] => (Some(Sampling::Half), 2, 2),
            _ => return None,
        };
        let mut blocks = Size { width, height };
        let mut components = Vec::with_capacity(3);
        for (&[id, _, steps], &[selected_id, codes]) in declared.iter().zip(selected) {
            let code = |class: usize, slot: u8| *self.codes[class].get(usize::from(slot))?;
            components.push(Component {
                steps: (*self
                    .steps
                    .get(usize::from(steps))
                    .filter(|_| id == selected_id)?)?,
                codes: [code(0, codes >> 4)?, code(1, codes & 15)?],
                blocks: std::mem::replace(
                    &mut blocks,
                    Size {
                        width: 1,
                        height: 1,
                    },
                ),
            });
        }
        let [height, width] = [[a, b], [c, d]].map(|side| u16::from_be_bytes(side).into());
        let size = Size { width, height };
        let restart_interval = if self.restart_interval == 0 {
            usize::MAX
        } else {
            self.restart_interval.into()
        };
        (size.is_allowed() && [declared.len(), selected.len()] == [usize::from(count); 2])
            .then_some(Header {
                size,
                sampling,
                is_rgb: false,
                components,
                restart_interval,
                len,
            })
    }
}
