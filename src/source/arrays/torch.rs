//! What `torch.save` writes: a zip archive of a pickle and the storages that it refers to.

use std::fs::File;
use std::io::Read;

use super::archive::Archive;
use super::file::in_member;
use super::layout::{self, ByteOrder, View};
use super::members::{ArrayFile, Member};
use super::ndarray::ndarray;
use super::pickle::{Object, Pickle};
use crate::codec::{Array, Cause};
use crate::kernel::DType;
use crate::source::span::unreadable;

const REMEDY: &str = "save one dense tensor a file, or several in .safetensors or .npz";

pub(super) fn read(mut file: File, len: u64) -> Result<ArrayFile, Cause> {
    let mut first = [0];
    file.read_exact(&mut first).map_err(unreadable)?;
    if first == [0x80] {
        let cause = "it is a bare pickle, as torch wrote before 1.6";
        return Err(format!(
            "{cause}: load it and save it again with torch.save"
        ));
    }
    let mut archive = Archive::open(file, len)?;
    let mut names = archive.names().iter();
    let folder = names.find_map(|name| name.strip_suffix("/data.pkl"));
    let folder = folder.ok_or("it is not from torch.save: it has no data.pkl")?;
    let mut records = Records {
        folder: folder.into(),
        archive: &mut archive,
    };
    let bytes = records.get("data.pkl")?;
    let pickle = Pickle::parse(&bytes)
        .ok_or_else(|| format!("its pickle is damaged or is not of one tensor: {REMEDY}"))?;
    let array = match (tensor(&pickle), ndarray(&pickle, pickle.root)) {
        (Some(tensor), _) => tensor.load(&mut records)?,
        (_, Some(ndarray)) => ndarray.load()?,
        _ => return Err(refusal(&pickle)),
    };
    Ok(ArrayFile::unnamed(Member::Array(array)))
}

fn refusal(pickle: &Pickle) -> Cause {
    let held = match (pickle.get(pickle.root), pickle.call(pickle.root)) {
        (Object::Dict(_), _) | (_, Some(("OrderedDict", _))) => "a dict".into(),
        (Object::List(_) | Object::Tuple(_), _) => "a sequence".into(),
        (_, Some((name, _))) => format!("an object made by {name:?}"),
        _ => "a Python object".into(),
    };
    format!("it holds {held}, not one plain tensor or array: {REMEDY}")
}

/// The archive's members, which all lie in one folder.
struct Records<'a> {
    folder: String,
    archive: &'a mut Archive,
}

impl Records<'_> {
    fn get(&mut self, name: &str) -> Result<Vec<u8>, Cause> {
        let bytes = self.archive.bytes(&format!("{}/{name}", self.folder));
        bytes.map_err(|cause| in_member(name, cause))
    }

    /// Older files do not say, and torch takes them as little-endian.
    fn byte_order(&mut self) -> Result<ByteOrder, Cause> {
        let path = format!("{}/byteorder", self.folder);
        match self.archive.names().contains(&path) && self.get("byteorder")? == b"big" {
            true => Ok(ByteOrder::Big),
            false => Ok(ByteOrder::Little),
        }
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

fn tensor<'a>(pickle: &Pickle<'a>) -> Option<Tensor<'a>> {
    let (function, arguments) = match pickle.call(pickle.root)? {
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
        let array = view.gather(&records.get(&format!("data/{}", self.storage_key))?)?;
        Ok(layout::normalise(array, records.byte_order()?))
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
