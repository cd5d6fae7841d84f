//! Named arguments, as the Python package hands them over.

use pyo3::prelude::*;
use pyo3::types::PyDict;
use shardlens::Error;

use crate::argument::Argument;
use crate::errors::Outcome;

/// The name of a call, step or sampler, and its arguments.
#[derive(FromPyObject)]
pub struct Options<'py>(pub String, Bound<'py, PyDict>);

impl<'py> Options<'py> {
    /// An argument. One that is absent counts as `None`.
    pub fn get<T: FromPyObjectOwned<'py> + Argument>(&self, name: &str) -> Outcome<T> {
        let py = self.1.py();
        let value = self
            .1
            .get_item(name)?
            .unwrap_or_else(|| py.None().into_bound(py));
        value.extract::<T>().map_err(|_| {
            let (call, wanted) = (&self.0, T::wanted());
            Error::Usage(format!("{call}: {name} cannot be {value:?}; give {wanted}")).into()
        })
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
