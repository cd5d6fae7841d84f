//! The package's samplers.

use numpy::PyReadonlyArray1;
use shardlens::{
    Balanced, Buckets, Error, Indices, Length, Sampler, Shuffle, Streamed, Tuples, Weighted,
};

use crate::errors::Outcome;
use crate::options::Options;

pub fn sampler(sampler: &Options<'_>) -> Outcome<Sampler> {
    let built = match &sampler.0[..] {
        "Shuffle" => {
            let (shuffle, block) = (
                Shuffle::new().repeats(sampler.get("repeats")?),
                sampler.get("block")?,
            );
            let shuffle = sampler.apply(shuffle, "window", |shuffle, window| {
                shuffle.windowed(window, block)
            })?;
            shuffle.length(length(sampler)?).into()
        }
        "Balanced" => balanced(sampler)?
            .replacement(sampler.get("replacement")?)
            .into(),
        "Buckets" => buckets(sampler)?.into(),
        "Tuples" => Tuples::new(balanced(sampler)?, sampler.get("size")?).into(),
        "Weighted" => match sampler.get::<Option<String>>("column")? {
            Some(column) => Weighted::by_column(column),
            None => Weighted::new(
                sampler
                    .get::<PyReadonlyArray1<f64>>("weights")?
                    .as_array()
                    .to_vec(),
            ),
        }
        .length(length(sampler)?)
        .into(),
        "Indices" => {
            let list = |indices: PyReadonlyArray1<u64>| indices.as_array().to_vec();
            let indices = Indices::new(list(sampler.get("indices")?));
            sampler
                .apply(indices, "known_as", |own, other| own.known_as(list(other)))?
                .into()
        }
        "Streamed" => Streamed::new(sampler.get::<String>("name")?)
            .per_rank(sampler.get("per_rank")?)
            .batched(sampler.get("batched")?)
            .into(),
        other => return Err(Error::Usage(format!("{other} is not a sampler of shardlens")).into()),
    };
    sampler.finish().map(|()| built)
}

pub fn buckets(sampler: &Options<'_>) -> Outcome<Buckets> {
    let buckets = match sampler.get::<Option<Vec<[usize; 2]>>>("sizes")? {
        Some(sizes) => Buckets::new(sizes.into_iter().map(Into::into)),
        None => Buckets::of_area(
            sampler.get("area")?,
            sampler.get("multiple")?,
            sampler.get("max_ratio")?,
        )?,
    };
    let buckets = sampler.apply(buckets, "field", |buckets, name: String| {
        buckets.field(name)
    })?;
    let buckets = buckets.shuffle(sampler.get("shuffle")?);
    sampler.finish().map(|()| buckets)
}

#[pyo3::pyfunction]
pub fn bucket_sizes(sampler: Options<'_>) -> Outcome<Vec<(usize, usize)>> {
    Ok(buckets(&sampler)?.sizes())
}

fn balanced(sampler: &Options<'_>) -> Outcome<Balanced> {
    let balanced = Balanced::across(sampler.get::<Vec<String>>("column")?)
        .power(sampler.get("power")?)
        .length(length(sampler)?);
    let balanced = sampler.apply(balanced, "within", |balanced, column: String| {
        balanced.within(column)
    })?;
    sampler.apply_each(
        balanced,
        "weights",
        |balanced, (names, weight): (Vec<String>, f64)| balanced.weight(names, weight),
    )
}

fn length(sampler: &Options<'_>) -> Outcome<Length> {
    match (sampler.get("num_samples")?, sampler.get("endless")?) {
        (None, false) => Ok(Length::Dataset),
        (Some(count), false) => Ok(Length::Samples(count)),
        (None, true) => Ok(Length::Endless),
        (Some(_), true) => Err(Error::Usage(
            "an endless sampler has no num_samples; drop one of the two".into(),
        )
        .into()),
    }
}
