//! Named arguments, as the Python package hands them over.

use std::cell::RefCell;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use shardlens::Error;

use crate::argument::Argument;
use crate::errors::Outcome;

/// The name of a call, step or sampler, and its arguments.
pub struct Options<'py>(pub String, Bound<'py, PyDict>, RefCell<Vec<String>>);

impl<'py> FromPyObject<'_, 'py> for Options<'py> {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let (name, arguments) = value.extract()?;
        Ok(Self(name, arguments, RefCell::default()))
    }
}

impl<'py> Options<'py> {
    /// An argument. One that is absent counts as `None`.
    pub fn get<T: FromPyObjectOwned<'py> + Argument>(&self, name: &str) -> Outcome<T> {
        let py = self.1.py();
        self.2.borrow_mut().push(name.into());
        let value = self
            .1
            .get_item(name)?
            .unwrap_or_else(|| py.None().into_bound(py));
        value.extract::<T>().map_err(|_| {
            let (call, wanted) = (&self.0, T::wanted());
            Error::Usage(format!("{call}: {name} cannot be {value:?}; give {wanted}")).into()
        })
    }

    pub fn has(&self, name: &str) -> bool {
        let value = self.1.get_item(name).ok().flatten();
        value.is_some_and(|value| !value.is_none())
    }

    /// Refuses the arguments that have a value and were never read, since they would do nothing.
    pub fn finish(&self) -> Outcome<()> {
        let read = self.2.borrow();
        for (name, value) in &self.1 {
            let name = name.to_string();
            if !value.is_none() && !name.starts_with('_') && !read.contains(&name) {
                let call = &self.0;
                return Err(
                    Error::Usage(format!("{call}: {name} would have no effect; drop it")).into(),
                );
            }
        }
        Ok(())
    }

    pub fn parse<T: std::str::FromStr<Err = Error>>(&self, name: &str) -> Outcome<T> {
        Ok(self.get::<String>(name)?.parse()?)
    }

    /// Calls a builder's method for each item of a list.
    pub fn apply_each<B, T: FromPyObjectOwned<'py> + Argument>(
        &self,
        builder: B,
        name: &str,
        add: impl FnMut(B, T) -> B,
    ) -> Outcome<B> {
        Ok(self.get::<Vec<T>>(name)?.into_iter().fold(builder, add))
    }

    /// Calls a builder's method if the argument is not `None`.
    pub fn apply<B, T: FromPyObjectOwned<'py> + Argument>(
        &self,
        builder: B,
        name: &str,
        set: impl FnMut(B, T) -> B,
    ) -> Outcome<B> {
        Ok(self.get::<Option<T>>(name)?.into_iter().fold(builder, set))
    }
}
