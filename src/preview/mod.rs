//! Samples to a contact sheet, for people to look at.

mod augment;
mod builder;
mod canvas;
mod caption;
mod overlay;
mod panel;
mod pipeline;
mod sheet;
mod slide;
mod text;

pub use augment::Augment;
pub use builder::PreviewBuilder;
pub use sheet::Preview;
