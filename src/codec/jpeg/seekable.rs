//! Decoding a region of a JPEG that is stored behind its entry points.

use std::borrow::Cow;
use std::ops::Range;

use super::header::Header;
use super::index::{Entry, Preamble};
use super::lanes::with_lanes;
use super::stretch::{Run, Scan, bytes_before};
use crate::kernel::jpeg::{Component, inverse, to_rgb};
use crate::kernel::{Isa, Planes, Region, Size};

/// Gives a range of a stored value, or `None` if it cannot.
pub(super) type Read<'a, 'b> = &'b mut dyn FnMut(Range<usize>) -> Option<Cow<'a, [u8]>>;

/// Where the file starts in a stored value.
pub(super) fn file_start(read: Read<'_, '_>) -> Option<usize> {
    Some(Preamble::parse(&read(0..Preamble::LEN)?)?.file)
}

/// A stored value, of which the index and the file's header have been read.
pub(super) struct Seekable<'a> {
    preamble: Preamble,
    head: Cow<'a, [u8]>,
    len: usize,
}

/// The blocks of one component that are needed, and their samples.
struct Samples {
    blocks: Region,
    plane: Planes,
}

impl<'a> Seekable<'a> {
    pub fn open(read: Read<'a, '_>, len: usize) -> Option<Self> {
        let preamble = Preamble::parse(&read(0..Preamble::LEN)?)?;
        Some(Self {
            head: read(0..preamble.data)?,
            preamble,
            len,
        })
    }

    /// The header, if it is that of an image of this size and these components.
    pub fn header(&self, size: Size, components: usize) -> Option<Header<'_>> {
        let header = Header::parse(self.file_head())?;
        (header.size == size && header.components.len() == components).then_some(header)
    }

    /// The file, as far as its entropy-coded data.
    pub fn file_head(&self) -> &[u8] {
        &self.head[self.preamble.file..]
    }

    fn entries(&self) -> &[[u8; Entry::LEN]] {
        self.head[Preamble::LEN..self.preamble.file].as_chunks().0
    }

    /// The bytes of the value from the first to the last of some MCUs.
    pub fn range(&self, header: &Header<'_>, mcus: Region) -> Option<Range<usize>> {
        let (Preamble { interval, data, .. }, across) = (self.preamble, header.grid().width);
        let entry = |at: usize| self.entries().get(at).map(|&it| Entry::from_bytes(it));
        let first = entry((mcus.top * across + mcus.left) / interval)?;
        let after = entry(((mcus.rows().end - 1) * across + mcus.columns().end).div_ceil(interval));
        let end = after.map_or(self.len, |entry| self.len.min(data + bytes_before(entry)));
        Some(data + first.position / 8..end)
    }

    /// Hands `take` the blocks of some MCUs, having read only their rows of the scan.
    pub fn blocks(
        &self,
        isa: Isa,
        read: Read<'a, '_>,
        header: &Header<'_>,
        mcus: Region,
        take: impl FnMut(Run<'_>),
    ) -> Option<()> {
        let range = self.range(header, mcus)?;
        let scan = Scan {
            header,
            interval: self.preamble.interval,
            entries: self.entries(),
            offset: range.start - self.preamble.data,
            data: &read(range)?,
        };
        with_lanes(|lanes| scan.decode(isa, lanes, mcus, take))
    }

    /// Decodes `region`, to one plane for a grey file and else to three.
    pub fn decode(
        &self,
        isa: Isa,
        read: Read<'a, '_>,
        header: &Header<'_>,
        region: Region,
    ) -> Option<Planes> {
        if header.is_rgb {
            let mut samples = Samples::new(3, region);
            self.blocks(isa, read, header, samples.blocks, |run| {
                samples.take(isa, header, &run, run.component)
            })?;
            return Some(samples.into_region(region));
        }
        let size = header.size;
        let chroma = header
            .sampling
            .map(|sampling| sampling.chroma_region(size, region));
        let mut samples = Vec::from_iter(
            [Some(region), chroma, chroma]
                .into_iter()
                .flatten()
                .map(|region| Samples::new(1, region)),
        );
        self.blocks(isa, read, header, header.mcus_for(region), |run| {
            samples[run.component].take(isa, header, &run, 0)
        })?;
        let Some(sampling) = header.sampling else {
            return samples.pop().map(|grey| grey.into_region(region));
        };
        let component =
            |at: usize| Component::new(&samples[at].plane, 0, samples[at].blocks.scaled(BLOCK));
        Some(to_rgb(
            isa,
            [0, 1, 2].map(component),
            sampling,
            size,
            region,
        ))
    }
}

pub(super) const BLOCK: Size = Size {
    width: 8,
    height: 8,
};

impl Samples {
    fn new(channels: usize, region: Region) -> Self {
        let blocks = region.cells(BLOCK);
        Self {
            plane: Planes::new(channels, blocks.scaled(BLOCK).size),
            blocks,
        }
    }

    /// Transforms those of a run's blocks that are needed.
    #[inline(always)]
    fn take(&mut self, isa: Isa, header: &Header<'_>, run: &Run<'_>, channel: usize) {
        let part = Region::new(run.x..run.x + run.blocks.len(), run.y..run.y + 1)
            .intersection(self.blocks);
        if part.size.area() > 0 {
            let (Region { left, top, size }, stride) =
                (part.within(self.blocks), self.plane.stride());
            let blocks = &run.blocks[part.left - run.x..][..size.width];
            let target = &mut self.plane.plane_mut(channel)[8 * (top * stride + left)..];
            inverse(
                isa,
                blocks,
                &header.components[run.component].steps,
                target,
                stride,
            );
        }
    }

    fn into_region(self, region: Region) -> Planes {
        self.plane.crop(region.within(self.blocks.scaled(BLOCK)))
    }
}
