//! A sheet of what a loader delivers.

use super::Preview;
use super::panel::Panel;
use super::sheet::Card;
use crate::loader::Peeked;
use crate::{Loader, Result};

impl Loader {
    /// A contact sheet of the first `count` samples of the current epoch.
    ///
    /// It shows every image output as it is before `Normalize`, with its boxes and points, and masks in colour. The loader's
    /// epoch and state stay as they are.
    pub fn preview(&self, count: usize) -> Result<Preview> {
        Preview::check_count(count, 1)?;
        self.draw(self.peek(None, count)?)
    }

    /// Like [`Self::preview`], for the pass that [`Self::iter_over`] makes of `indices`.
    pub fn preview_over(&self, indices: Vec<u64>, count: usize) -> Result<Preview> {
        Preview::check_count(count, 1)?;
        self.draw(self.peek(Some(indices), count)?)
    }

    fn draw(&self, samples: Vec<Peeked>) -> Result<Preview> {
        let cards = samples.into_iter().map(|sample| Card {
            index: sample.index,
            panels: sample.images.into_iter().map(Panel::of).collect(),
        });
        Preview::draw(self.dataset(), &Vec::from_iter(cards))
    }
}
