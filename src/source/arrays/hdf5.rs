//! HDF5: every dataset, and the attributes of one value on the root and on the datasets.

use std::collections::BTreeMap;
use std::fs::File;
use std::panic::catch_unwind;
use std::sync::Arc;

use hdf5_reader::error::Error;
use hdf5_reader::group::Group;
use hdf5_reader::messages::HdfMessage;
use hdf5_reader::messages::layout::{ChunkIndexing, DataLayout};
use hdf5_reader::storage::FileStorage;
use hdf5_reader::{Attribute, Dataset, Datatype, FilterRegistry, Hdf5File, OpenOptions};

use super::elements::{float_at, integer_at};
use super::file::{check_total, in_member, require_bytes};
use super::layout::{self, ByteOrder};
use super::lzf;
use super::members::{ArrayFile, Attributes, MAX_MEMBERS, Member};
use crate::codec::{Array, Cause};
use crate::format::Entry;
use crate::kernel::DType;

/// A group may contain itself, so the walk needs an end.
const MAX_DEPTH: usize = 32;
const MAX_STRINGS: u64 = 1 << 22;
const MAX_CHUNK_BYTES: usize = 1 << 30;

const LZF_FILTER: u16 = 32000;

pub(super) fn read(file: File, len: u64) -> Result<ArrayFile, Cause> {
    with_file(file, len, read_all)
}

pub(super) fn attributes(file: File, len: u64) -> Result<Attributes, Cause> {
    with_file(file, len, |file| Ok(contents(file)?.1))
}

fn with_file<T>(file: File, len: u64, read: fn(&Hdf5File) -> Result<T, Cause>) -> Result<T, Cause> {
    catch_unwind(|| read(&open(file, len)?))
        .unwrap_or_else(|_| Err("it cannot be read as HDF5: it is damaged".into()))
}

fn refused(cause: Error) -> Cause {
    format!("it cannot be read as HDF5: {cause}")
}

/// With no resolver in the options, a file cannot lead to the reading of another.
fn open(file: File, len: u64) -> Result<Hdf5File, Cause> {
    let mut filters = FilterRegistry::new();
    filters.register(
        LZF_FILTER,
        Box::new(|_, bytes, _| {
            lzf::decompress(bytes, MAX_CHUNK_BYTES)
                .ok_or_else(|| Error::DecompressionError("damaged LZF data".into()))
        }),
    );
    let options = OpenOptions::default()
        .with_filter_registry(filters)
        .with_max_chunk_bytes(MAX_CHUNK_BYTES)
        .with_chunk_cache_bytes(0);
    // Not a map, which would turn a file that shrinks into a signal.
    let storage = FileStorage::from_file(file).map_err(refused)?;
    let file = Hdf5File::from_storage_with_options(Arc::new(storage), options).map_err(refused)?;
    require_bytes("HDF5", file.superblock().eof_address, len)?;
    Ok(file)
}

fn contents(file: &Hdf5File) -> Result<(Vec<(String, Dataset)>, Attributes), Cause> {
    let root = file.root_group().map_err(refused)?;
    let mut attributes = BTreeMap::new();
    add_attributes(&mut attributes, root.attributes().map_err(refused)?);
    let datasets = datasets(root)?;
    for (_, dataset) in &datasets {
        add_attributes(&mut attributes, dataset.attributes());
    }
    Ok((datasets, attributes.into_iter().collect()))
}

fn read_all(file: &Hdf5File) -> Result<ArrayFile, Cause> {
    let (datasets, attributes) = contents(file)?;
    let (mut members, mut total) = (Vec::new(), 0);
    for (name, dataset) in datasets {
        let member = match dataset.dtype() {
            Datatype::String { .. } | Datatype::VarLen { .. } => {
                text(file, &dataset, &mut total).map(Member::Text)
            }
            _ => array(file, &dataset, &mut total).map(Member::Array),
        };
        let member = member.map_err(|cause| in_member(&name, cause))?;
        members.push((name, member));
    }
    Ok(ArrayFile {
        attributes,
        ..ArrayFile::named(members)?
    })
}

/// One string as it is, and several as a flat JSON list.
fn text(file: &Hdf5File, dataset: &Dataset, total: &mut u64) -> Result<String, Cause> {
    let count = dataset.shape().iter().copied().fold(1, u64::saturating_mul);
    if count > MAX_STRINGS {
        return Err(format!("it exceeds the limit of {MAX_STRINGS} strings"));
    }
    check_chunk_grid(file, dataset)?;
    let mut strings = dataset.read_strings().map_err(|cause| {
        format!("its strings or sequences of varying length cannot be read ({cause}): save booleans, integers or floats")
    })?;
    let text = match strings.pop_if(|_| dataset.shape().is_empty()) {
        Some(only) => only,
        None => serde_json::Value::from(strings).to_string(),
    };
    *total += text.len() as u64;
    check_total(*total).map(|()| text)
}

/// Every dataset, sorted by its path.
fn datasets(root: Group) -> Result<Vec<(String, Dataset)>, Cause> {
    let (mut found, mut pending) = (Vec::new(), vec![(String::new(), root, 0)]);
    let mut objects = 0;
    while let Some((prefix, group, depth)) = pending.pop() {
        if depth > MAX_DEPTH {
            return Err(format!(
                "its groups loop, or nest more than {MAX_DEPTH} deep"
            ));
        }
        let (groups, datasets) = group.members().map_err(refused)?;
        objects += groups.len() + datasets.len();
        if objects > MAX_MEMBERS {
            return Err(format!(
                "it exceeds the limit of {MAX_MEMBERS} groups and datasets"
            ));
        }
        for dataset in datasets {
            found.push((format!("{prefix}{}", dataset.name()), dataset));
        }
        for child in groups {
            pending.push((format!("{prefix}{}/", child.name()), child, depth + 1));
        }
    }
    found.sort_by(|(left, _), (right, _)| left.cmp(right));
    Ok(found)
}

/// Reads a dataset, and adds its bytes to the file's total.
fn array(file: &Hdf5File, dataset: &Dataset, total: &mut u64) -> Result<Array, Cause> {
    let message = dataset.raw_datatype().map_err(refused)?;
    let Some((dtype, order)) =
        element(dataset.dtype()).filter(|&(dtype, _)| is_standard(dtype, &message))
    else {
        return Err(format!(
            "its type ({}) is not supported: save booleans, integers or floats",
            type_name(dataset.dtype())
        ));
    };
    let side = |&side| usize::try_from(side).unwrap_or(usize::MAX);
    let shape: Vec<_> = dataset.shape().iter().map(side).collect();
    let len = layout::checked_len(dtype, &shape)?;
    *total += len as u64;
    check_total(*total)?;
    let mut array = Array::zeros(dtype, shape);
    if len > 0 {
        check_chunk_grid(file, dataset)?;
        dataset
            .read_raw_bytes_into(array.bytes_mut())
            .map_err(refused)?;
    }
    Ok(layout::normalise(array, order))
}

/// A table of chunks of a fixed size is laid out for the dataset's greatest shape, but the
/// reader takes it as laid out for the present one. Where they differ it would misplace chunks.
fn check_chunk_grid(file: &Hdf5File, dataset: &Dataset) -> Result<(), Cause> {
    let header = file
        .get_or_parse_header(dataset.address())
        .map_err(refused)?;
    let chunk = header.messages.iter().find_map(|message| match message {
        HdfMessage::DataLayout(message) => match &message.layout {
            DataLayout::Chunked {
                dims,
                chunk_indexing: Some(ChunkIndexing::FixedArray { .. } | ChunkIndexing::Implicit),
                ..
            } => Some(dims),
            _ => None,
        },
        _ => None,
    });
    let (Some(chunk), Some(greatest)) = (chunk, dataset.max_dims()) else {
        return Ok(());
    };
    let grid = |shape: &[u64]| -> Vec<u64> {
        let axes = shape.iter().zip(chunk).skip(1);
        axes.map(|(side, &chunk)| side.div_ceil(chunk.max(1).into()))
            .collect()
    };
    if grid(greatest) != grid(dataset.shape()) {
        let cause = "a finite maxshape with room beyond the first axis is not supported";
        return Err(format!("{cause}: save it without maxshape"));
    }
    Ok(())
}

fn element(datatype: &Datatype) -> Option<(DType, ByteOrder)> {
    let (dtype, order) = match datatype {
        Datatype::FixedPoint {
            size,
            signed,
            byte_order,
        } => (integer(*size, *signed)?, byte_order),
        Datatype::FloatingPoint {
            size: 2,
            byte_order,
        } => (DType::F16, byte_order),
        Datatype::FloatingPoint {
            size: 4,
            byte_order,
        } => (DType::F32, byte_order),
        Datatype::FloatingPoint {
            size: 8,
            byte_order,
        } => (DType::F64, byte_order),
        Datatype::Enum { base, members } => {
            // h5py's spelling of a boolean. Any other enumeration is its integers.
            let (dtype, order) = element(base)?;
            let names = members.iter().map(|member| &member.name);
            let is_boolean = dtype.size() == 1 && names.eq(["FALSE", "TRUE"]);
            return Some((if is_boolean { DType::Bool } else { dtype }, order));
        }
        _ => return None,
    };
    match order {
        hdf5_reader::ByteOrder::LittleEndian => Some((dtype, ByteOrder::Little)),
        hdf5_reader::ByteOrder::BigEndian => Some((dtype, ByteOrder::Big)),
    }
}

fn integer(size: u8, is_signed: bool) -> Option<DType> {
    match (size, is_signed) {
        (1, false) => Some(DType::U8),
        (1, true) => Some(DType::I8),
        (2, false) => Some(DType::U16),
        (2, true) => Some(DType::I16),
        (4, false) => Some(DType::U32),
        (4, true) => Some(DType::I32),
        (8, false) => Some(DType::U64),
        (8, true) => Some(DType::I64),
        _ => None,
    }
}

/// Whether a number's bits lie as `dtype`'s do. Only the stored datatype message tells a
/// bfloat16 or a 12-bit integer from the usual type of its size.
fn is_standard(dtype: DType, message: &[u8]) -> bool {
    let bits = dtype.size() as u8 * 8;
    let class = message.first().map(|first| first & 15);
    let properties = message.get(8..).unwrap_or_default();
    // After the offset and the precision: the exponent's place and size, then the mantissa's.
    match (class, dtype) {
        (_, DType::F16) => properties.starts_with(&[0, 0, 16, 0, 10, 5, 0, 10]),
        (_, DType::F32) => properties.starts_with(&[0, 0, 32, 0, 23, 8, 0, 23]),
        (_, DType::F64) => properties.starts_with(&[0, 0, 64, 0, 52, 11, 0, 52]),
        (Some(0), _) => properties.starts_with(&[0, 0, bits, 0]),
        _ => true,
    }
}

fn type_name(datatype: &Datatype) -> &'static str {
    match datatype {
        Datatype::FixedPoint { .. } | Datatype::FloatingPoint { .. } => "non-standard numbers",
        Datatype::Compound { .. } => "records or complex numbers",
        Datatype::Array { .. } => "nested arrays",
        Datatype::Reference { .. } => "references",
        _ => "opaque bytes",
    }
}

/// Of two attributes with one name, the first added is kept.
fn add_attributes(kept: &mut BTreeMap<String, Entry>, found: Vec<Attribute>) {
    for attribute in found {
        if let Some(entry) = entry(&attribute) {
            kept.entry(attribute.name).or_insert(entry);
        }
    }
}

fn entry(attribute: &Attribute) -> Option<Entry> {
    if attribute.shape.iter().any(|&side| side != 1) || attribute.raw_data.is_empty() {
        return None;
    }
    let Some((dtype, order)) = element(&attribute.datatype) else {
        return Some(Entry::Category(attribute.read_string().ok()?.into()));
    };
    let value = layout::copy(dtype, &[], attribute.raw_data.get(..dtype.size())?).ok()?;
    let value = layout::normalise(value, order);
    if dtype.is_float() {
        return Some(Entry::Float(float_at(&value, 0)));
    }
    let number = integer_at(&value, 0);
    (dtype != DType::U64 || number >= 0).then_some(Entry::Integer(number))
}
