//! Flips.

use super::plan::{ImageStep, Operation, Plan};
use crate::Result;
use crate::error::require;
use crate::kernel::write::{Layout, Levels, write};
use crate::kernel::{Isa, Mirror, Planes, Region, Size};
use crate::transform::Drawn;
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
            fn check(&self) -> Result<()> {
                let (name, p) = (stringify!($name), self.probability);
                require!((0.0..=1.0).contains(&p), "{name}: p must be between 0 and 1, not {p}");
                Ok(())
            }

            fn output(&self, input: Size) -> Result<Size> {
                Ok(input)
            }

            fn plan(&self, draws: &mut Draws, plan: &mut Plan) -> Result<()> {
                let flip = draws.next_stream().unit() < self.probability;
                draws.record(stringify!($name), || vec![("flip", Drawn::Flag(flip))]);
                if flip {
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

pub(super) struct Flip {
    pub size: Size,
    pub mirror: Mirror,
}

impl Operation for Flip {
    fn output(&self) -> Size {
        self.size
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

    fn mirror(&self) -> Option<Mirror> {
        Some(self.mirror)
    }
}
