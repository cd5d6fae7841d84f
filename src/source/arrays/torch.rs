//! What `torch.save` writes: a zip archive of a pickle and the storages that it refers to.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;

use super::archive::Archive;
use super::file::{check_total, in_member};
use super::layout::{self, ByteOrder, View};
use super::members::{ArrayFile, Attributes, Member};
use super::ndarray::ndarray;
use super::pickle::{Id, Object, Pickle};
use super::torch_dict::{self, Value};
use crate::codec::{Array, Cause};
use crate::kernel::DType;
use crate::source::span::unreadable;

const REMEDY: &str = "save one dense tensor, or a dict of those";

pub(super) fn read(file: File, len: u64) -> Result<ArrayFile, Cause> {
    let (mut records, bytes) = open(file, len)?;
    let pickle = parse(&bytes)?;
    let Some(values) = torch_dict::values(&pickle)? else {
        return Ok(ArrayFile::unnamed(Member::Array(
            records.array(&pickle, pickle.root)?,
        )));
    };
    let (mut members, mut attributes) = (Vec::new(), Vec::new());
    for (name, value) in values {
        match value {
            Value::Single(entry) => attributes.push((name, entry)),
            Value::Json(text) => members.push((name, Member::Text(text))),
            Value::Object(id) => {
                let array = records
                    .array(&pickle, id)
                    .map_err(|cause| in_member(&name, cause))?;
                members.push((name, Member::Array(array)));
            }
        }
    }
    Ok(ArrayFile {
        attributes,
        ..ArrayFile::named(members)?
    })
}

pub(super) fn attributes(file: File, len: u64) -> Result<Attributes, Cause> {
    let values = torch_dict::values(&parse(&open(file, len)?.1)?)?;
    let single = |(name, value)| match value {
        Value::Single(entry) => Some((name, entry)),
        _ => None,
    };
    Ok(values.into_iter().flatten().filter_map(single).collect())
}

fn parse(bytes: &[u8]) -> Result<Pickle<'_>, Cause> {
    Pickle::parse(bytes)
        .ok_or_else(|| format!("its pickle is damaged or is not of tensors: {REMEDY}"))
}

/// The archive, and its pickle.
fn open(mut file: File, len: u64) -> Result<(Records, Vec<u8>), Cause> {
    let mut first = [0];
    file.read_exact(&mut first).map_err(unreadable)?;
    if first == [0x80] {
        let cause = "it is a bare pickle, as torch wrote before 1.6";
        return Err(format!(
            "{cause}: load it and save it again with torch.save"
        ));
    }
    let archive = Archive::open(file, len)?;
    let mut names = archive.names().iter();
    let folder = names.find_map(|name| name.strip_suffix("/data.pkl"));
    let mut records = Records {
        folder: folder
            .ok_or("it is not from torch.save: it has no data.pkl")?
            .into(),
        archive,
        order: ByteOrder::Little,
        storages: HashMap::new(),
        total: 0,
    };
    // Older files do not say, and torch takes them as little-endian.
    let order = format!("{}/byteorder", records.folder);
    if records.archive.names().contains(&order) && records.get("byteorder")? == b"big" {
        records.order = ByteOrder::Big;
    }
    let pickle = records.get("data.pkl")?;
    Ok((records, pickle))
}

fn refusal(pickle: &Pickle, id: Id) -> Cause {
    let held = match (pickle.get(id), pickle.call(id)) {
        (Object::List(_) | Object::Tuple(_), _) => "a sequence".into(),
        (_, Some((name, _))) => format!("an object made by {name:?}"),
        _ => "a Python object".into(),
    };
    format!("it holds {held}, not one plain tensor or array: {REMEDY}")
}

/// The archive's members, which all lie in one folder.
struct Records {
    folder: String,
    archive: Archive,
    order: ByteOrder,
    /// Those that were read, since tensors may share one.
    storages: HashMap<String, Vec<u8>>,
    /// The bytes of the arrays so far.
    total: u64,
}

impl Records {
    fn get(&mut self, name: &str) -> Result<Vec<u8>, Cause> {
        let bytes = self.archive.bytes(&format!("{}/{name}", self.folder));
        bytes.map_err(|cause| in_member(name, cause))
    }

    fn array(&mut self, pickle: &Pickle, id: Id) -> Result<Array, Cause> {
        let array = match (tensor(pickle, id), ndarray(pickle, id)) {
            (Some(tensor), _) => tensor.load(self)?,
            (_, Some(ndarray)) => ndarray.load()?,
            _ => return Err(refusal(pickle, id)),
        };
        self.total += array.bytes().len() as u64;
        check_total(self.total).map(|()| array)
    }
}

struct Tensor<'a> {
    storage_key: &'a str,
    /// A dtype, or a class of storage.
    type_name: &'a str,
    offset: usize,
    shape: Vec<usize>,
    strides: Vec<usize>,
}

fn tensor<'a>(pickle: &Pickle<'a>, id: Id) -> Option<Tensor<'a>> {
    let (function, arguments) = match pickle.call(id)? {
        ("_rebuild_parameter" | "_rebuild_parameter_with_state", &[data, ..]) => {
            pickle.call(data)?
        }
        // A subclass, or a tensor with Python attributes.
        ("_rebuild_from_type_v2", &[function, _, arguments, _]) => {
            (pickle.name(function)?, pickle.tuple(arguments)?)
        }
        call => call,
    };
    let (&[storage, offset, shape, strides], rest) = arguments.split_first_chunk()?;
    let Object::Persistent(storage) = *pickle.get(storage) else {
        return None;
    };
    let &[_, class, key, _device, _count] = pickle.tuple(storage)? else {
        return None;
    };
    // One argument more would mark the values as negated or conjugated.
    let type_name = match (function, rest) {
        ("_rebuild_tensor_v2", [_, _]) => class,
        ("_rebuild_tensor_v3", &[_, _, dtype]) => dtype,
        _ => return None,
    };
    Some(Tensor {
        storage_key: pickle.text(key)?,
        type_name: pickle.name(type_name)?,
        offset: pickle.size(offset)?,
        shape: pickle.sizes(shape)?,
        strides: pickle.sizes(strides)?,
    })
}

impl Tensor<'_> {
    fn load(self, records: &mut Records) -> Result<Array, Cause> {
        let view = View {
            dtype: self.dtype()?,
            offset: self.offset,
            shape: self.shape,
            strides: self.strides,
        };
        if !records.storages.contains_key(self.storage_key) {
            let storage = records.get(&format!("data/{}", self.storage_key))?;
            records.storages.insert(self.storage_key.into(), storage);
        }
        let array = view.gather(&records.storages[self.storage_key])?;
        Ok(layout::normalise(array, records.order))
    }

    fn dtype(&self) -> Result<DType, Cause> {
        match self.type_name {
            "BoolStorage" => Ok(DType::Bool),
            "ByteStorage" => Ok(DType::U8),
            "CharStorage" => Ok(DType::I8),
            "ShortStorage" => Ok(DType::I16),
            "IntStorage" => Ok(DType::I32),
            "LongStorage" => Ok(DType::I64),
            "HalfStorage" => Ok(DType::F16),
            "BFloat16Storage" => Ok(DType::BF16),
            "FloatStorage" => Ok(DType::F32),
            "DoubleStorage" => Ok(DType::F64),
            "uint16" => Ok(DType::U16),
            "uint32" => Ok(DType::U32),
            "uint64" => Ok(DType::U64),
            other => Err(format!("its dtype {other:?} is not supported")),
        }
    }
}
