//! Flips.

use super::image_step::{Effect, ImageStep, check_probability};
use super::operation::Operate;
use super::plan::Plan;
use crate::Result;
use crate::kernel::write::{Layout, Levels, write};
use crate::kernel::{Affine, Isa, Mirror, Planes, Region, Size};
use crate::transform::draws::Draws;

macro_rules! random_flip {
    ($(#[$doc:meta])* $name:ident, $axis:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug)]
        pub struct $name {
            probability: f64,
        }

        impl $name {
            /// Flips with the given probability.
            pub fn new(probability: f64) -> Self {
                Self { probability }
            }
        }

        impl ImageStep for $name {
            fn effect(&self) -> Effect {
                Effect::Moves
            }

            fn check(&self) -> Result<()> {
                check_probability(stringify!($name), self.probability)
            }

            fn plan(&self, draws: &mut Draws, plan: &mut Plan) -> Result<()> {
                if draws.happens(stringify!($name), "flip", self.probability) {
                    plan.push(Flip { size: plan.size(), mirror: Mirror { $axis: true, ..Mirror::default() } });
                }
                Ok(())
            }
        }
    };
}

random_flip!(
    /// Swaps left and right at random.
    RandomHorizontalFlip, horizontal
);
random_flip!(
    /// Swaps top and bottom at random.
    RandomVerticalFlip, vertical
);

#[derive(Clone, Debug)]
pub(super) struct Flip {
    pub size: Size,
    pub mirror: Mirror,
}

impl Operate for Flip {
    fn describe(&self) -> String {
        "flip".into()
    }

    fn to_input(&self) -> Affine {
        let axis = |is_flipped, len: usize| {
            if is_flipped {
                (-1.0, len as f64)
            } else {
                (1.0, 0.0)
            }
        };
        let (across, left) = axis(self.mirror.horizontal, self.size.width);
        let (down, top) = axis(self.mirror.vertical, self.size.height);
        Affine([across, 0.0, left, 0.0, down, top])
    }

    fn input_region(&self, mut window: Region) -> Region {
        if self.mirror.horizontal {
            window.left = self.size.width - window.columns().end;
        }
        if self.mirror.vertical {
            window.top = self.size.height - window.rows().end;
        }
        window
    }

    fn run(&self, input: Planes, window: Region) -> Planes {
        let mut output = Planes::new(input.channels(), window.size);
        let (layout, levels) = (Layout::ChannelsFirst, &Levels::Unchanged);
        write(
            Isa::best(),
            &input,
            self.mirror,
            layout,
            levels,
            output.pixels_mut(),
        );
        output
    }
}
