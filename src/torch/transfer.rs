//! One array's way to a device.

use tch::{Device, Kind, TchError, Tensor};

use crate::kernel::DType;
use crate::loader::BatchArray;
use crate::transform::Normalize;
use crate::{Error, Result};

impl From<TchError> for Error {
    fn from(error: TchError) -> Self {
        Self::Device(format!("torch failed: {error}"))
    }
}

pub(super) fn check_device(device: Device) -> Result<()> {
    let count = tch::Cuda::device_count() as usize;
    match device {
        Device::Cuda(number) if number >= count => Err(Error::Device(format!(
            "cuda:{number} was asked for, and torch sees {count} CUDA device(s); check the driver and \
             that the program links libtorch_cuda, or choose Device::Cpu"
        ))),
        // Pinning needs some GPU's context, and would make one on the first if there were none.
        Device::Cuda(_) => Ok(Tensor::f_empty([1], (Kind::Uint8, device)).map(drop)?),
        _ => Ok(()),
    }
}

fn kind(dtype: DType) -> Result<Kind> {
    Ok(match dtype {
        DType::Bool => Kind::Bool,
        DType::U8 => Kind::Uint8,
        DType::I8 => Kind::Int8,
        DType::I16 => Kind::Int16,
        DType::I32 => Kind::Int,
        DType::I64 => Kind::Int64,
        DType::F16 => Kind::Half,
        DType::BF16 => Kind::BFloat16,
        DType::F32 => Kind::Float,
        DType::F64 => Kind::Double,
        DType::U16 | DType::U32 | DType::U64 => {
            return Err(Error::Usage(format!(
                "tch has no {dtype} tensors; store a signed type"
            )));
        }
    })
}

fn sides(shape: &[usize]) -> Vec<i64> {
    shape.iter().map(|&side| side as i64).collect()
}

/// The array's bytes as a tensor of its own on `device`, in the shape of its memory.
fn send(array: &BatchArray, device: Device) -> Result<Tensor> {
    let (kind, bytes) = (kind(array.dtype())?, array.bytes());
    let len = [(bytes.len() / array.dtype().size()) as i64];
    // SAFETY: the tensor covers exactly `bytes`, is only read, and ends within this borrow.
    let borrowed = unsafe { Tensor::f_from_blob(bytes.as_ptr(), &len, &[1], kind, Device::Cpu) }?;
    let owned = match device {
        // tch has no events. torch's pinned allocator has, and reuses a block only after its copy.
        // The public `pin_memory` prints that its argument is deprecated, and tch always passes it.
        Device::Cuda(_) => borrowed
            .f_internal_pin_memory(device)?
            .f_to_device_(device, kind, true, false)?,
        _ => borrowed.f_to_device_(device, kind, false, true)?,
    };
    Ok(owned.f_view(&sides(array.shape())[..])?)
}

/// Moves the last axis before the two in front of it, without moving a byte.
fn channels_first(images: &Tensor) -> Result<Tensor> {
    Ok(images.f_movedim([-1], [-3])?)
}

fn normalize(images: &Tensor, step: &Normalize) -> Result<Tensor> {
    let (mean, std, dtype) = step.parameters();
    let count = mean.len().max(std.len());
    let (mean, std): (Vec<_>, Vec<_>) = step.channels().take(count).unzip();
    let constants = Tensor::from_slice(&[vec![255.0; count], mean, std].concat());
    let constants = constants
        .f_to_device_(images.device(), Kind::Float, true, false)?
        .f_view([3, -1, 1, 1])?;
    // Dividing by a plain number would multiply by its reciprocal on a GPU, which rounds otherwise.
    let mut floats = images.f_to_kind(Kind::Float)?;
    let _ = floats
        .f_div_(&constants.f_get(0)?)?
        .f_sub_(&constants.f_get(1)?)?
        .f_div_(&constants.f_get(2)?)?;
    Ok(floats.f_to_kind(kind(dtype)?)?)
}

pub(super) fn tensor(array: &BatchArray, device: Device) -> Result<Tensor> {
    let mut tensor = send(array, device)?;
    if array.is_channels_last() {
        tensor = channels_first(&tensor)?;
    }
    array.deferred().map_or_else(
        || Ok(tensor.shallow_clone()),
        |step| normalize(&tensor, step),
    )
}

/// Views of one tensor, which is sent in one copy.
pub(super) fn list(
    array: &BatchArray,
    shapes: &[Vec<usize>],
    device: Device,
) -> Result<Vec<Tensor>> {
    let lengths: Vec<_> = shapes
        .iter()
        .map(|shape| shape.iter().product::<usize>() as i64)
        .collect();
    let pieces = send(array, device)?.f_split_with_sizes(lengths, 0)?;
    let shaped = pieces.iter().zip(shapes).map(|(piece, shape)| {
        let piece = piece.f_view(&sides(shape)[..])?;
        if array.is_channels_last() {
            channels_first(&piece)
        } else {
            Ok(piece)
        }
    });
    shaped.collect()
}
