//! Stain jitter, for slides stained with haematoxylin and eosin.

use crate::Result;
use crate::error::require;
use crate::kernel::{Isa, Planes, Region, tone};
use crate::transform::Drawn;
use crate::transform::draws::Draws;
use crate::transform::image::image_step::{Frame, ImageStep};
use crate::transform::image::operation::Operate;
use crate::transform::image::plan::Plan;

/// Scales and shifts the haematoxylin, eosin and DAB in an image (Tellez et al., 2018).
#[derive(Clone, Debug)]
#[must_use]
pub struct HedJitter {
    sigma: f64,
    bias: f64,
}

impl HedJitter {
    /// Multiplies each stain by a factor within `sigma` of one, and adds up to `sigma` either way.
    pub fn new(sigma: f64) -> Self {
        Self { sigma, bias: sigma }
    }

    /// The most that is added or taken, as an optical density in natural logarithms.
    /// scikit-image's stains are these densities divided by 13.8, the logarithm of a million.
    pub fn bias(self, bias: f64) -> Self {
        Self { bias, ..self }
    }
}

impl ImageStep for HedJitter {
    fn check(&self) -> Result<()> {
        for (name, value) in [("sigma", self.sigma), ("bias", self.bias)] {
            require!(
                (0.0..=1.0).contains(&value),
                "HEDJitter: {name} must be between 0 and 1, not {value}"
            );
        }
        Ok(())
    }

    fn output(&self, input: Frame) -> Result<Frame> {
        in_colour("HEDJitter", input)
    }

    fn plan(&self, draws: &mut Draws, plan: &mut Plan) -> Result<()> {
        self.output(plan.frame())?;
        let mut stream = draws.next_stream();
        let scale = [self.sigma; 3].map(|sigma| stream.between(1.0 - sigma, 1.0 + sigma));
        let bias = [self.bias; 3].map(|bias| stream.between(-bias, bias));
        draws.record("HEDJitter", || {
            vec![
                ("scale", Drawn::Numbers(scale.into())),
                ("bias", Drawn::Numbers(bias.into())),
            ]
        });
        plan.paint(Restain {
            scale: scale.map(|scale| scale as f32),
            bias: bias.map(|bias| bias as f32),
        });
        Ok(())
    }
}

pub(super) fn in_colour(step: &str, input: Frame) -> Result<Frame> {
    require!(
        input.channels == 3 || input.mask.is_some(),
        "{step} needs three channels and would get one; load the images as RGB, and put \
         it before Grayscale"
    );
    Ok(input)
}

#[derive(Clone, Debug)]
pub(in crate::transform::image) struct Restain {
    scale: [f32; 3],
    bias: [f32; 3],
}

impl Operate for Restain {
    fn describe(&self) -> String {
        "jitter stains".into()
    }

    fn run(&self, mut image: Planes, _: Region) -> Planes {
        if image.channels() == 1 {
            image = image.copy(image.size().whole(), 3);
        }
        tone::restain(Isa::best(), &mut image, self.scale, self.bias);
        image
    }
}
