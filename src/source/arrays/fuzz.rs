//! The body of the fuzz target for the `.npy`, torch and LZF parsers.

use std::io::{Cursor, Write};

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::format::ArrayFormat;
use super::{lzf, npy};
use crate::source::span::Span;

/// The first byte chooses the parser.
pub fn arrays(input: &[u8]) {
    let Some((choice, input)) = input.split_first() else {
        return;
    };
    match choice % 3 {
        0 => {
            _ = npy::read_member(&mut &input[..], input.len() as u64);
            if let Ok((stack, _)) = npy::locate(&Span::of(input)) {
                stack.row(stack.len() - 1).expect("every row is there");
            }
        }
        1 => {
            let file = Span::of(&saved(input)).file.try_clone();
            _ = ArrayFormat::Torch.read(file.expect("a descriptor is free"));
        }
        _ => assert!(lzf::decompress(input, 1 << 16).is_none_or(|output| output.len() <= 1 << 16)),
    }
}

/// A pickle in a sound archive, since no mutation would pass a zip's checksums.
fn saved(pickle: &[u8]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    for (name, bytes) in [("a/data.pkl", pickle), ("a/data/0", &[1; 256])] {
        archive.start_file(name, options).expect("it is in memory");
        archive.write_all(bytes).expect("it is in memory");
    }
    archive.finish().expect("it is in memory").into_inner()
}
