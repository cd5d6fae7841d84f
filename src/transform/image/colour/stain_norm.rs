//! Stain normalisation, which makes slides from different laboratories look alike.

use std::sync::Arc;

use crate::codec::Array;
use crate::error::require;
use crate::kernel::tone::{LabMoments, Stains};
use crate::kernel::{DType, Isa, Planes, Region, Size};
use crate::transform::draws::Draws;
use crate::transform::image::image_step::{Frame, ImageStep};
use crate::transform::image::operation::Operate;
use crate::transform::image::plan::Plan;
use crate::{Error, Result};

/// Finds an image's haematoxylin and eosin, and gives it those of a target (Macenko et al., 2009).
/// A blank image stays as it is.
#[derive(Clone, Debug)]
#[must_use]
pub struct Macenko(Arc<Target>);

/// Gives an image the mean and the spread of a target's colours, in CIELAB (Reinhard et al., 2001).
/// A blank image stays as it is.
#[derive(Clone, Debug)]
#[must_use]
pub struct Reinhard(Arc<Target>);

#[derive(Debug)]
enum Target {
    Stains(Stains),
    Moments(LabMoments),
}

impl Default for Macenko {
    /// With the stains that the method's published code takes where there is no target.
    fn default() -> Self {
        Self(Target::Stains(Stains::USUAL).into())
    }
}

impl Macenko {
    /// `target` is uint8, as height × width × 3.
    pub fn new(target: &Array) -> Result<Self> {
        measured("Macenko", target, |image| {
            Stains::of(image).map(Target::Stains)
        })
        .map(Self)
    }
}

impl Reinhard {
    /// `target` is uint8, as height × width × 3.
    pub fn new(target: &Array) -> Result<Self> {
        let measure = |image: &Planes| Some(Target::Moments(LabMoments::of(Isa::best(), image)?.0));
        measured("Reinhard", target, measure).map(Self)
    }
}

fn measured(
    step: &str,
    target: &Array,
    measure: impl Fn(&Planes) -> Option<Target>,
) -> Result<Arc<Target>> {
    let size = match (target.dtype(), target.shape()) {
        (DType::U8, &[height, width, 3]) => Size { width, height },
        _ => Size::square(0),
    };
    require!(
        size.is_allowed(),
        "{step}: the target is {target:?}; give an RGB image, as uint8 of height x width x 3"
    );
    let mut image = Planes::new(3, size);
    for channel in 0..3 {
        let levels = target.bytes()[channel..].iter().step_by(3);
        image
            .plane_mut(channel)
            .iter_mut()
            .zip(levels)
            .for_each(|(own, level)| *own = *level);
    }
    let blank = || {
        Error::Usage(format!(
            "{step}: the target is blank, flat or grey; choose a patch of stained tissue"
        ))
    };
    measure(&image).map(Arc::new).ok_or_else(blank)
}

macro_rules! normalising {
    ($($step:ident),*) => {$(
        impl ImageStep for $step {
            fn check(&self) -> Result<()> {
                Ok(())
            }

            fn output(&self, input: Frame) -> Result<Frame> {
                super::stain::in_colour(stringify!($step), input)
            }

            fn plan(&self, _: &mut Draws, plan: &mut Plan) -> Result<()> {
                self.output(plan.frame())?;
                plan.paint(StainNorm { target: self.0.clone(), size: plan.size() });
                Ok(())
            }
        }
    )*};
}

normalising!(Macenko, Reinhard);

#[derive(Clone, Debug)]
pub(in crate::transform::image) struct StainNorm {
    target: Arc<Target>,
    size: Size,
}

impl Operate for StainNorm {
    fn describe(&self) -> String {
        "normalise stains".into()
    }

    fn input_region(&self, _: Region) -> Region {
        self.size.whole()
    }

    fn run(&self, mut image: Planes, window: Region) -> Planes {
        match &*self.target {
            // It is grey.
            _ if image.channels() == 1 => {}
            Target::Moments(moments) => moments.impose(Isa::best(), &mut image),
            Target::Stains(target) => {
                if let Some(own) = Stains::of(&image) {
                    own.exchange(Isa::best(), &mut image, target);
                }
            }
        }
        image.crop(window)
    }
}
