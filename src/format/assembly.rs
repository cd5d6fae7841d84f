//! Values that a view makes of stored ones. No file holds them.

use std::sync::Arc;

use super::{Codec, Form, Level, Value};
use crate::kernel::{Shape, Size};

pub(super) enum Assembly {
    Patch(Window),
    Rows(Vec<Value>),
}

/// The part of a slide's level that a patch shows. It may reach past the edges.
pub(crate) struct Window {
    pub level: Arc<Level>,
    pub left: i64,
    pub top: i64,
    pub size: Size,
}

impl Form {
    /// That of an RGB image which is cut from a slide.
    pub fn of_patch(size: Size) -> Self {
        Self {
            codec: Codec::Patch,
            shape: Shape::from([size.height, size.width, 3, 1]),
        }
    }
}

impl Value {
    /// The image of `size` that a window of this slide is resized to. Reads go to the slide's bytes.
    pub fn into_patch(self, window: Window, size: Size) -> Self {
        Self {
            form: Form::of_patch(size),
            assembly: Some(Arc::new(Assembly::Patch(window))),
            ..self
        }
    }

    /// One array of `shape`, made of the elements of one or more.
    pub fn joined(parts: Vec<Self>, shape: Shape) -> Self {
        let parts = Vec::from_iter(parts.iter().flat_map(Self::parts).cloned());
        let first = parts[0].clone();
        Self {
            form: Form {
                codec: Codec::Joined,
                shape,
            },
            assembly: Some(Arc::new(Assembly::Rows(parts))),
            ..first
        }
    }

    pub fn is_assembled(&self) -> bool {
        self.assembly.is_some()
    }

    pub fn window(&self) -> Option<&Window> {
        match self.assembly.as_deref()? {
            Assembly::Patch(window) => Some(window),
            Assembly::Rows(_) => None,
        }
    }

    /// The arrays that were joined, or else this value alone.
    pub fn parts(&self) -> &[Self] {
        match self.assembly.as_deref() {
            Some(Assembly::Rows(parts)) => parts,
            _ => std::slice::from_ref(self),
        }
    }
}
