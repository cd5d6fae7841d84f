//! IDX, MNIST's format: two zeros, a type, the number of axes, their sides, then the elements.
//! Everything is big-endian.

use crate::codec::Cause;
use crate::kernel::DType;
use crate::source::arrays::{ByteOrder, Stack};
use crate::source::span::Span;

pub(super) fn parse(span: &Span) -> Result<Stack, Cause> {
    let [0, 0, code, axes] = span.part(0, 4)?.to_vec()?[..] else {
        return Err(
            "it is not an IDX file: it does not start with two zeros; download it again".into(),
        );
    };
    let dtype = match code {
        8 => DType::U8,
        9 => DType::I8,
        11 => DType::I16,
        12 => DType::I32,
        13 => DType::F32,
        14 => DType::F64,
        _ => {
            return Err(format!(
                "its type is {code}, and IDX has only 8, 9 and 11 to 14"
            ));
        }
    };
    let sides = span.part(4, 4 * u64::from(axes))?.to_vec()?;
    let shape = sides
        .as_chunks()
        .0
        .iter()
        .map(|&side| u32::from_be_bytes(side) as usize);
    let start = 4 + sides.len() as u64;
    let data = span.part(start, span.len() - start)?;
    let stack = Stack::new(&data, dtype, shape.collect(), ByteOrder::Big)?;
    match data.len() - stack.byte_len() {
        0 => Ok(stack),
        extra => Err(format!(
            "it is damaged: {extra} bytes follow its array of shape {:?}",
            stack.shape
        )),
    }
}
