//! The element types of arrays.

use std::fmt;
use std::str::FromStr;

use half::{bf16, f16};
use serde::{Deserialize, Serialize};

use crate::Error;

mod sealed {
    pub trait Sealed: bytemuck::Pod {}
}

/// A Rust type that array elements can be viewed as. Only this crate implements it.
pub trait Element: sealed::Sealed {
    /// The type's name in a schema.
    const DTYPE: DType;
}

macro_rules! dtypes {
    ($($variant:ident $name:literal $short:literal $size:literal $($rust:ty)?;)*) => {
        /// The type of an array's elements. Names are NumPy's and torch's.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum DType {
            $(#[doc = $name] #[serde(rename = $name)] $variant,)*
        }

        impl DType {
            const ALL: &[(Self, &str)] = &[$((Self::$variant, $short),)*];

            /// The name, such as `float16`.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// The bytes in one element.
            pub fn size(self) -> usize {
                match self { $(Self::$variant => $size,)* }
            }
        }

        $($(
            impl sealed::Sealed for $rust {}
            impl Element for $rust { const DTYPE: DType = DType::$variant; }
        )?)*
    };
}

dtypes! {
    Bool "bool" "bool" 1;
    U8 "uint8" "u8" 1 u8;
    I8 "int8" "i8" 1 i8;
    U16 "uint16" "u16" 2 u16;
    I16 "int16" "i16" 2 i16;
    U32 "uint32" "u32" 4 u32;
    I32 "int32" "i32" 4 i32;
    U64 "uint64" "u64" 8 u64;
    I64 "int64" "i64" 8 i64;
    F16 "float16" "f16" 2 f16;
    BF16 "bfloat16" "bf16" 2 bf16;
    F32 "float32" "f32" 4 f32;
    F64 "float64" "f64" 8 f64;
}

impl DType {
    /// Whether the elements are floating-point numbers.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::BF16 | Self::F32 | Self::F64)
    }

    /// The bytes in an array of this type, unless that overflows.
    pub(crate) fn bytes(self, shape: &[usize]) -> Option<usize> {
        let total = shape
            .iter()
            .try_fold(self.size(), |total, &side| total.checked_mul(side));
        total.filter(|&total| total <= isize::MAX as usize)
    }
}

impl fmt::Display for DType {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

impl FromStr for DType {
    type Err = Error;

    /// Accepts `float16` and `f16` alike.
    fn from_str(text: &str) -> Result<Self, Error> {
        let found = Self::ALL
            .iter()
            .find(|(dtype, short)| text == dtype.name() || text == *short);
        let names = Self::ALL.iter().map(|(dtype, _)| dtype);
        found
            .map(|(dtype, _)| *dtype)
            .ok_or_else(|| Error::unknown("dtype", text, names))
    }
}
