//! The steps of `shardlens.transforms`, a file for each family.
//!
//! Each is declared here alone: `make declarations` writes its Python class.

mod arrays;
mod augment;
mod colour;
mod detection;
mod floats;
mod forms;
mod geometry;
mod quality;
mod structure;
mod warp;

use serde_json::Value;
use shardlens::Error;
use shardlens::transform::Step;

use crate::errors::Outcome;
use crate::options::Options;

struct Declared {
    name: &'static str,
    signature: fn() -> Value,
    build: fn(&Options<'_>) -> Outcome<Box<dyn Built>>,
}

/// A step that still has its own type.
trait Built: std::any::Any {
    fn step(self: Box<Self>) -> Step;
}

impl<T: Into<Step> + 'static> Built for T {
    fn step(self: Box<Self>) -> Step {
        (*self).into()
    }
}

/// A step has its docstring, its arguments with their [forms](crate::forms::Form) and their
/// defaults in Python, and what makes it of their values. Those after a `;` need their keywords.
macro_rules! steps {
    ($(
        $(#[doc = $doc:literal])+
        $step:ident(
            $($name:ident: $form:ty $(= $default:literal)?),* $(,)?
            $(; $($keyword:ident: $keyword_form:ty = $keyword_default:literal),+ $(,)?)?
        ) => $build:expr;
    )*) => {
        pub(super) const STEPS: &[super::Declared] = &[$(super::Declared {
            name: stringify!($step),
            signature: || {
                let arguments: &[serde_json::Value] = &[
                    $(super::argument::<$form>(stringify!($name), &[$($default)?], false),)*
                    $($(super::argument::<$keyword_form>(stringify!($keyword), &[$keyword_default], true),)+)?
                ];
                serde_json::json!({ "name": stringify!($step), "doc": [$($doc),+], "arguments": arguments })
            },
            build: |options| {
                $(let $name = <$form as crate::forms::Form>::read(options, stringify!($name))?;)*
                $($(let $keyword = <$keyword_form as crate::forms::Form>::read(options, stringify!($keyword))?;)+)?
                options.finish()?;
                Ok(Box::new($build))
            },
        }),*];
    };
}
use steps;

fn argument<F: crate::forms::Form>(name: &str, default: &[&str], is_keyword: bool) -> Value {
    serde_json::json!({
        "name": name,
        "annotation": F::ANNOTATION,
        "plain": F::PLAIN,
        "default": default.first(),
        "is_keyword": is_keyword,
    })
}

fn declared() -> impl Iterator<Item = &'static Declared> {
    let families = [
        geometry::STEPS,
        detection::STEPS,
        warp::STEPS,
        colour::STEPS,
        quality::STEPS,
        augment::STEPS,
        floats::STEPS,
        arrays::STEPS,
        structure::STEPS,
    ];
    families.into_iter().flatten()
}

pub fn declarations() -> Vec<Value> {
    declared().map(|step| (step.signature)()).collect()
}

fn build(step: &Options<'_>) -> Outcome<Box<dyn Built>> {
    match declared().find(|it| it.name == step.0) {
        Some(declared) => (declared.build)(step),
        None => refuse(format!("{} is not a step of shardlens.transforms", step.0)),
    }
}

pub fn list(steps: Vec<Options<'_>>) -> Outcome<Vec<Step>> {
    steps.iter().map(|step| Ok(build(step)?.step())).collect()
}

fn refuse<T>(message: impl Into<String>) -> Outcome<T> {
    Err(Error::Usage(message.into()).into())
}

/// Calls a builder's method if there is a value for it.
fn given<B, T>(builder: B, value: Option<T>, set: impl FnMut(B, T) -> B) -> B {
    value.into_iter().fold(builder, set)
}
