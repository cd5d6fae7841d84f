//! Noticing that ranks would divide the patches of a slide, though nobody asked them to.

use super::handle::Inner;
use crate::Result;
use crate::error::{if_available, require};
use crate::patches::SLIDE;
use crate::sampler::Sampler;
use crate::wording::{ONE_RANK, STATED_RANKS};

fn remedy() -> String {
    format!(
        "To read all on this rank, as when you write a slide's features, pass {ONE_RANK}; to \
         divide them on purpose, pass {STATED_RANKS}"
    )
}

impl Inner {
    /// An error for a loader of one slide, and a warning for one that goes through several in order.
    pub fn check_shared_slides(&self) -> Result<Option<String>> {
        let (ranks, dataset) = (self.ranks(), &self.recipe.dataset);
        let (_, world_size) = ranks.resolve()?;
        let is_per_rank = self
            .settings
            .streamed
            .as_ref()
            .is_some_and(|it| it.per_rank);
        if world_size == 1 || is_per_rank || (ranks.world_size.is_some() && !ranks.is_found) {
            return Ok(None);
        }
        let mut has_patches = false;
        for output in self.recipe.outputs() {
            has_patches |= dataset.has_patches(output.field)?;
        }
        let counts = has_patches.then(|| if_available(dataset.counts(SLIDE)));
        let Some(counts) = counts.transpose()?.flatten() else {
            return Ok(None);
        };
        let slides = Vec::from_iter(counts.iter().filter(|(_, count)| *count > 0));
        require!(
            slides.len() != 1,
            "the patches of the one slide {:?} would be divided among {world_size} ranks, so each would see \
             only a part of its bag. {remedy}",
            slides[0].0,
            remedy = remedy()
        );
        let is_in_order = self.settings.sampler == Sampler::default().strategy().definition();
        Ok(is_in_order.then(|| format!(
            "the patches of each slide are divided among {world_size} ranks, so each sees only a part of a bag. {}",
 remedy()
        )))
    }
}
