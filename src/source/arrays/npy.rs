//! NumPy's `.npy`, versions 1 to 3: a Python dictionary as a header, then the elements.

use std::fs::File;
use std::io::{BufReader, Read};

use bstr::ByteSlice;

use super::file::{check_total, require_bytes};
use super::layout::{self, ByteOrder};
use super::members::{ArrayFile, Member};
use super::stack::Stack;
use crate::codec::{Array, Cause};
use crate::kernel::DType;
use crate::source::span::{Span, unreadable};

const MAGIC: &[u8] = b"\x93NUMPY";
const MAX_HEADER_BYTES: u64 = 1 << 16;

/// A file this small takes one read. The rest of a larger one goes straight into its array.
const FIRST_READ_BYTES: usize = 4096;

pub(super) fn read(file: File, len: u64) -> Result<ArrayFile, Cause> {
    let mut reader = BufReader::with_capacity(FIRST_READ_BYTES, file);
    read_member(&mut reader, len).map(ArrayFile::unnamed)
}

/// Reads an `.npy` of `len` bytes. Like NumPy, it ignores whatever follows the array.
pub(super) fn read_member(reader: &mut dyn Read, len: u64) -> Result<Member, Cause> {
    let mut input = Input { reader, left: len };
    let header = input.header()?;
    let (kind, order) = Kind::parse(&header.descr)?;
    match kind {
        Kind::Number(dtype) => {
            let len = layout::checked_len(dtype, &header.shape)?;
            require_bytes("data", len as u64, input.left)?;
            let mut array = Array::zeros(dtype, header.shape);
            input.fill("data", array.bytes_mut())?;
            if header.is_fortran {
                array = layout::from_fortran(array)?;
            }
            Ok(Member::Array(layout::normalise(array, order)))
        }
        _ if !header.shape.is_empty() => Err(format!(
            "it is an array of strings, of shape {:?}: only a single string (0-d) is read",
            header.shape
        )),
        Kind::Bytes(len) => input.take("data", len).map(Member::Bytes),
        Kind::Text(len) => text(&input.take("data", len.saturating_mul(4))?, order),
    }
}

/// The array of numbers in an `.npy`, left where it lies, and whether it is in Fortran order.
pub(super) fn locate(span: &Span) -> Result<(Stack, bool), Cause> {
    let mut input = Input {
        reader: span.clone(),
        left: span.len(),
    };
    let header = input.header()?;
    let (Kind::Number(dtype), order) = Kind::parse(&header.descr)? else {
        return Err("it holds strings: save an array of numbers".into());
    };
    let data = span.part(span.len() - input.left, input.left)?;
    Ok((
        Stack::new(&data, dtype, header.shape, order)?,
        header.is_fortran,
    ))
}

fn text(bytes: &[u8], order: ByteOrder) -> Result<Member, Cause> {
    let character = |&unit| match order {
        ByteOrder::Little => char::from_u32(u32::from_le_bytes(unit)),
        ByteOrder::Big => char::from_u32(u32::from_be_bytes(unit)),
    };
    let text: Option<String> = bytes.as_chunks().0.iter().map(character).collect();
    let text = text.ok_or("its text is not valid Unicode")?;
    Ok(Member::Text(text.trim_end_matches('\0').into()))
}

/// A reader that knows how much is left, so that no claim is allocated for unchecked.
struct Input<R> {
    reader: R,
    left: u64,
}

impl<R: Read> Input<R> {
    fn fill(&mut self, part: &str, buffer: &mut [u8]) -> Result<(), Cause> {
        require_bytes(part, buffer.len() as u64, self.left)?;
        self.left -= buffer.len() as u64;
        self.reader.read_exact(buffer).map_err(unreadable)
    }

    fn take(&mut self, part: &str, len: u64) -> Result<Vec<u8>, Cause> {
        require_bytes(part, len, self.left)?;
        check_total(len)?;
        let mut bytes = vec![0; len as usize];
        self.fill(part, &mut bytes)?;
        Ok(bytes)
    }

    fn header(&mut self) -> Result<Header, Cause> {
        let (mut start, mut len) = ([0; 8], [0; 8]);
        self.fill("header", &mut start)?;
        if !start.starts_with(MAGIC) {
            return Err("it is not an .npy file: it lacks NumPy's signature".into());
        }
        match (start[6], start[7]) {
            (1, 0) => self.fill("header", &mut len[..2])?,
            (2 | 3, 0) => self.fill("header", &mut len[..4])?,
            (major, minor) => {
                return Err(format!(
                    "it is of .npy version {major}.{minor}: versions 1 to 3 are read"
                ));
            }
        }
        let len = u64::from_le_bytes(len);
        if len > MAX_HEADER_BYTES {
            return Err("its header exceeds the limit of 64 KiB".into());
        }
        let header = Literal(&self.take("header", len)?).header();
        header.ok_or_else(|| "its header is damaged".into())
    }
}

/// What the elements are. Strings have a length, in bytes or in characters.
pub(super) enum Kind {
    Number(DType),
    Bytes(u64),
    Text(u64),
}

impl Kind {
    /// Parses a type such as `<f4`.
    pub fn parse(descr: &[u8]) -> Result<(Self, ByteOrder), Cause> {
        let (order, code) = match descr {
            [b'>', code @ ..] => (ByteOrder::Big, code),
            [b'<' | b'|' | b'=', code @ ..] | code => (ByteOrder::Little, code),
        };
        let unsupported = || {
            format!(
                "its dtype {:?} is not supported: save booleans, integers or floats",
                descr.as_bstr()
            )
        };
        let len = |digits| Literal(digits).number().ok_or_else(unsupported);
        let kind = match code {
            b"b1" | b"?" => Self::Number(DType::Bool),
            b"u1" => Self::Number(DType::U8),
            b"i1" => Self::Number(DType::I8),
            b"u2" => Self::Number(DType::U16),
            b"i2" => Self::Number(DType::I16),
            b"u4" => Self::Number(DType::U32),
            b"i4" => Self::Number(DType::I32),
            b"u8" => Self::Number(DType::U64),
            b"i8" => Self::Number(DType::I64),
            b"f2" => Self::Number(DType::F16),
            b"f4" => Self::Number(DType::F32),
            b"f8" => Self::Number(DType::F64),
            [b'S' | b'V', digits @ ..] => Self::Bytes(len(digits)? as u64),
            [b'U', digits @ ..] => Self::Text(len(digits)? as u64),
            [b'O', ..] => {
                let cause = "it holds Python objects, which are never unpickled";
                return Err(format!("{cause}: save an array of numbers"));
            }
            [b'[', ..] => {
                return Err("its dtype is structured: save each field as an array".into());
            }
            _ => return Err(unsupported()),
        };
        Ok((kind, order))
    }
}

#[derive(Default)]
struct Header {
    descr: Vec<u8>,
    is_fortran: bool,
    shape: Vec<usize>,
}

/// What is left to parse of a Python literal.
struct Literal<'a>(&'a [u8]);

impl<'a> Literal<'a> {
    fn header(mut self) -> Option<Header> {
        let (mut descr, mut is_fortran, mut shape) = (None, None, None);
        self.token(b"{")?;
        while self.token(b"}").is_none() {
            let key = self.string()?;
            self.token(b":")?;
            match key {
                // A structured type is refused, so its opening is all that matters.
                b"descr" if self.token(b"[").is_some() => {
                    return Some(Header {
                        descr: b"[".into(),
                        ..Header::default()
                    });
                }
                b"descr" => descr = Some(self.string()?),
                b"fortran_order" => is_fortran = Some(self.boolean()?),
                b"shape" => shape = Some(self.tuple()?),
                _ => return None,
            }
            self.token(b",");
        }
        Some(Header {
            descr: descr?.into(),
            is_fortran: is_fortran?,
            shape: shape?,
        })
    }

    /// Consumes the token if it comes next.
    fn token(&mut self, token: &[u8]) -> Option<()> {
        self.0 = self.0.trim_ascii_start().strip_prefix(token)?;
        Some(())
    }

    fn string(&mut self) -> Option<&'a [u8]> {
        let [quote @ (b'\'' | b'"'), rest @ ..] = self.0.trim_ascii_start() else {
            return None;
        };
        let end = rest.find_byte(*quote)?;
        self.0 = &rest[end + 1..];
        Some(&rest[..end])
    }

    fn boolean(&mut self) -> Option<bool> {
        let yes = self.token(b"True").map(|()| true);
        yes.or_else(|| self.token(b"False").map(|()| false))
    }

    fn number(&mut self) -> Option<usize> {
        let rest = self.0.trim_ascii_start();
        let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.0 = &rest[digits..];
        // Python 2 marked its long integers.
        self.token(b"L");
        rest[..digits].to_str().ok()?.parse().ok()
    }

    fn tuple(&mut self) -> Option<Vec<usize>> {
        let mut numbers = Vec::new();
        self.token(b"(")?;
        while self.token(b")").is_none() {
            numbers.push(self.number()?);
            if self.token(b",").is_none() {
                return self.token(b")").map(|()| numbers);
            }
        }
        Some(numbers)
    }
}
