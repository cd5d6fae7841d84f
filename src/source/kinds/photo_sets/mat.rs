//! MATLAB's level 5 files: real matrices, text and struct arrays.

use std::io::Read;

use crate::codec::Cause;

/// For a file, and for all that it expands to. ImageNet's `meta.mat` expands to 1 MiB.
const MAX_BYTES: usize = 8 << 20;
const MAX_DEPTH: usize = 8;
const MAX_AXES: usize = 32;
const MATRIX: u32 = 14;
const COMPRESSED: u32 = 15;
const UTF8: u32 = 16;

pub(super) enum Value {
    /// The shape, and the elements with the first axis running fastest.
    Numbers(Vec<usize>, Vec<f64>),
    Text(String),
    /// The number of fields, and every record's values in turn.
    Records(usize, Vec<Value>),
    Other,
}

fn damaged() -> Cause {
    "it is a damaged or cut MAT file; download it again".into()
}

/// The variable called `name`.
pub(super) fn variable(file: &[u8], name: &str) -> Result<Value, Cause> {
    let too_large = || {
        format!(
            "it exceeds the limit of {} MiB for a MAT file",
            MAX_BYTES >> 20
        )
    };
    let mut room = MAX_BYTES.checked_sub(file.len()).ok_or_else(too_large)?;
    let is_big_endian = match file.get(124..128) {
        Some(b"\0\x01IM") => false,
        Some(b"\x01\0MI") => true,
        _ => return Err("it is no MAT file of level 5; use the published file".into()),
    };
    let mut elements = Elements {
        bytes: &file[128..],
        is_big_endian,
    };
    while !elements.bytes.is_empty() {
        let mut expanded = Vec::new();
        let (mut kind, mut body) = elements.element().ok_or_else(damaged)?;
        if kind == COMPRESSED {
            let mut stream = flate2::bufread::ZlibDecoder::new(body.bytes).take(room as u64 + 1);
            stream.read_to_end(&mut expanded).map_err(|_| damaged())?;
            room = room.checked_sub(expanded.len()).ok_or_else(too_large)?;
            (kind, body) = Elements {
                bytes: &expanded,
                is_big_endian,
            }
            .element()
            .ok_or_else(damaged)?;
        }
        if kind == MATRIX && { body }.header().ok_or_else(damaged)?.name == name.as_bytes() {
            return body.value(0).ok_or_else(damaged);
        }
    }
    Err(format!(
        "it has no variable {name:?}; use the published file"
    ))
}

struct Header<'a> {
    flags: u32,
    shape: Vec<usize>,
    name: &'a [u8],
}

/// Bytes that are yet to be read.
#[derive(Clone, Copy)]
struct Elements<'a> {
    bytes: &'a [u8],
    is_big_endian: bool,
}

impl<'a> Elements<'a> {
    /// The next number's bytes, the lowest first.
    fn take<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (&(mut number), rest) = self.bytes.split_first_chunk()?;
        self.bytes = rest;
        if self.is_big_endian {
            number.reverse();
        }
        Some(number)
    }

    fn word(&mut self) -> Option<u32> {
        self.take().map(u32::from_le_bytes)
    }

    /// The next element's type and body.
    fn element(&mut self) -> Option<(u32, Self)> {
        let tag = self.word()?;
        // Up to four bytes share a word with their type.
        let (kind, len, alignment) = match tag >> 16 {
            0 => (tag, self.word()?, if tag == COMPRESSED { 1 } else { 8 }),
            len => (tag & 0xffff, len, 4),
        };
        let bytes = self.bytes.get(..len as usize)?;
        self.bytes = self
            .bytes
            .get(bytes.len().next_multiple_of(alignment)..)
            .unwrap_or_default();
        Some((kind, Self { bytes, ..*self }))
    }

    fn each<const N: usize>(mut self, convert: impl Fn([u8; N]) -> f64) -> Vec<f64> {
        std::iter::from_fn(|| self.take().map(&convert)).collect()
    }

    /// MATLAB stores numbers in the smallest type that holds them, whatever their class.
    fn numbers(self, kind: u32) -> Option<Vec<f64>> {
        Some(match kind {
            1 => self.each(|bytes| i8::from_le_bytes(bytes).into()),
            2 => self.each(|bytes| u8::from_le_bytes(bytes).into()),
            3 => self.each(|bytes| i16::from_le_bytes(bytes).into()),
            4 | 17 => self.each(|bytes| u16::from_le_bytes(bytes).into()),
            5 => self.each(|bytes| i32::from_le_bytes(bytes).into()),
            6 | 18 => self.each(|bytes| u32::from_le_bytes(bytes).into()),
            7 => self.each(|bytes| f32::from_le_bytes(bytes).into()),
            9 => self.each(f64::from_le_bytes),
            12 => self.each(|bytes| i64::from_le_bytes(bytes) as f64),
            13 => self.each(|bytes| u64::from_le_bytes(bytes) as f64),
            _ => return None,
        })
    }

    fn header(&mut self) -> Option<Header<'a>> {
        let flags = self.element()?.1.word()?;
        let (_, mut sides) = self
            .element()
            .filter(|(_, sides)| sides.bytes.len() <= 4 * MAX_AXES)?;
        let shape = std::iter::from_fn(|| Some(sides.word()? as usize)).collect();
        Some(Header {
            flags,
            shape,
            name: self.element()?.1.bytes,
        })
    }

    /// Reads a matrix's body. Memory is taken only for what is there, never for what is claimed.
    fn value(mut self, depth: usize) -> Option<Value> {
        if self.bytes.is_empty() {
            return Some(Value::Other);
        }
        let Header { flags, shape, .. } = self.header().filter(|_| depth < MAX_DEPTH)?;
        let count = shape
            .iter()
            .try_fold(1usize, |count, &side| count.checked_mul(side))?;
        let is_complex = flags & 0x800 != 0;
        match flags & 0xff {
            2 => self.records(count, depth),
            4 => self.text().map(Value::Text),
            6..=15 if !is_complex => {
                let (kind, body) = self.element()?;
                let numbers = body.numbers(kind)?;
                (numbers.len() == count).then_some(Value::Numbers(shape, numbers))
            }
            _ => Some(Value::Other),
        }
    }

    fn text(mut self) -> Option<String> {
        match self.element()? {
            (UTF8, body) => String::from_utf8(body.bytes.into()).ok(),
            (kind, body) => body
                .numbers(kind)?
                .iter()
                .map(|&code| char::from_u32(code as u32))
                .collect(),
        }
    }

    fn records(mut self, count: usize, depth: usize) -> Option<Value> {
        let name_len = self.element()?.1.word()? as usize;
        let fields = self.element()?.1.bytes.len().checked_div(name_len)?;
        let values = (0..count.checked_mul(fields)?).map(|_| self.element()?.1.value(depth + 1));
        Some(Value::Records(fields, values.collect::<Option<_>>()?))
    }
}
