//! The operations that plans are made of: plain values, whose draws are made.

use super::augment::{ChainMixture, OnTensor};
use super::blur::{Blurring, PillowBlur};
use super::colour::{Adjust, Grey, Restain, StainNorm};
use super::crop::Crop;
use super::erase::Erasure;
use super::flip::Flip;
use super::image_step::Frame;
use super::padding::Padding;
use super::turn::Transpose;
use crate::kernel::blur::{RoundingBlur, TruncatingBlur};
use crate::kernel::jpeg::RoundTrip;
use crate::kernel::resize::{Interpolation, Resampling};
use crate::kernel::warp::Warp;
use crate::kernel::{Affine, Planes, Region};
use crate::transform::annotations::{Edges, Projection};

/// What every operation can do.
pub(super) trait Operate {
    /// A few words for [`Loader::explain`](crate::Loader::explain).
    fn describe(&self) -> String;

    fn output(&self, input: Frame) -> Frame {
        input
    }

    /// The part of the input that `window` of the output depends on. Neither is ever empty.
    fn input_region(&self, window: Region) -> Region {
        window
    }

    /// Computes `window` from `input`, which holds exactly its input region and may be changed.
    fn run(&self, input: Planes, window: Region) -> Planes;

    /// Where each point of the output lies in the input.
    fn to_input(&self) -> Affine {
        Affine::IDENTITY
    }
}

macro_rules! operations {
    ($($name:ident($kind:ty),)*) => {
        #[derive(Clone, Debug)]
        pub(super) enum Operation {
            $($name($kind),)*
        }

        $(impl From<$kind> for Operation {
            fn from(operation: $kind) -> Self {
                Self::$name(operation)
            }
        })*

        impl std::ops::Deref for Operation {
            type Target = dyn Operate;

            fn deref(&self) -> &Self::Target {
                match self {
                    $(Self::$name(operation) => operation,)*
                }
            }
        }
    };
}

operations! {
    Crop(Crop),
    Pad(Padding),
    Flip(Flip),
    Transpose(Transpose),
    Resample(Resampling),
    Bilinear(Interpolation<2>),
    Bicubic(Interpolation<4>),
    Warp(Warp),
    TorchvisionBlur(Blurring<RoundingBlur>),
    ScipyBlur(Blurring<TruncatingBlur>),
    PillowBlur(PillowBlur),
    Jpeg(RoundTrip),
    Erase(Erasure),
    Adjust(Adjust),
    Grey(Grey),
    Restain(Restain),
    StainNorm(StainNorm),
    OnTensor(OnTensor),
    Mixture(ChainMixture),
}

impl Operation {
    /// Where each point of the input lies in the output.
    pub fn movement(&self) -> (Projection, Edges) {
        let (depth, edges) = match self {
            Self::Warp(warp) => (warp.depth, Edges::Cut),
            Self::Crop(_) | Self::Pad(_) => (None, Edges::Cut),
            Self::Flip(flip) => (None, Edges::Flip(flip.mirror)),
            _ => (None, Edges::Stay),
        };
        (Projection::undoing(self.to_input(), depth), edges)
    }
}
