//! Gaussian blur.

use super::image_step::{Frame, ImageStep};
use super::operation::{Operate, Operation};
use super::padding::{Padding, PaddingMode};
use super::plan::Plan;
use crate::Result;
use crate::error::require;
use crate::kernel::blur::{Blur, BoxBlur, MAX_RADIUS, RoundingBlur, TruncatingBlur};
use crate::kernel::{Isa, Planes, Region, Size};
use crate::transform::Drawn;
use crate::transform::draws::Draws;

/// SciPy's kernel reaches four times as far.
const MAX_SIGMA: f64 = (MAX_RADIUS / 4) as f64;
const MAX_KERNEL_SIZE: usize = 2 * MAX_RADIUS + 1;

/// Blurs with a Gaussian whose standard deviation is drawn uniformly.
#[derive(Clone, Debug)]
#[must_use]
pub struct GaussianBlur {
    form: Form,
    sigma: [f64; 2],
}

#[derive(Clone, Copy, Debug)]
enum Form {
    /// With the kernel's width and height.
    Torchvision([usize; 2]),
    Scipy,
    Pillow,
}

impl GaussianBlur {
    /// torchvision's blur, with a kernel whose sides are odd and at most 801.
    ///
    /// The height comes first, as in every other step here; torchvision's pair has the width first.
    pub fn new(kernel_height: usize, kernel_width: usize) -> Self {
        Self {
            form: Form::Torchvision([kernel_width, kernel_height]),
            ..Self::scipy()
        }
    }

    /// `scipy.ndimage.gaussian_filter` on each channel, bit for bit. Sigma sets the kernel's size.
    pub fn scipy() -> Self {
        Self {
            form: Form::Scipy,
            sigma: [0.1, 2.0],
        }
    }

    /// Pillow's `ImageFilter.GaussianBlur`, bit for bit, as DINO and MoCo use it. Sigma is its radius.
    pub fn pillow() -> Self {
        Self {
            form: Form::Pillow,
            ..Self::scipy()
        }
    }

    /// The range of the standard deviation, at most 100 pixels. It is 0.1 to 2 by default.
    pub fn sigma(self, low: f64, high: f64) -> Self {
        Self {
            sigma: [low, high],
            ..self
        }
    }
}

impl ImageStep for GaussianBlur {
    fn check(&self) -> Result<()> {
        let [low, high] = self.sigma;
        require!(
            0.0 <= low && low <= high && high <= MAX_SIGMA,
            "GaussianBlur: sigma must be a number or a rising range within 0 to {MAX_SIGMA}, \
             not ({low}, {high})"
        );
        if let Form::Torchvision(sides) = self.form {
            require!(
                low > 0.0,
                "GaussianBlur: sigma must be above 0, unless compat is \"scipy\" or \"pillow\""
            );
            for side in sides {
                require!(
                    side % 2 == 1 && side <= MAX_KERNEL_SIZE,
                    "GaussianBlur: kernel_size must be odd and at most {MAX_KERNEL_SIZE}, not {side}"
                );
            }
        }
        Ok(())
    }

    fn output(&self, input: Frame) -> Result<Frame> {
        let size = input.size;
        let [across, down] = match self.form {
            Form::Pillow => [0; 2],
            Form::Scipy => [TruncatingBlur::radius(self.sigma[1]); 2],
            Form::Torchvision([width, height]) => {
                require!(
                    width / 2 < size.width && height / 2 < size.height,
                    "GaussianBlur: an image {size} is too small to mirror for kernel_size \
                     ({width}, {height}); use a smaller kernel, or resize first"
                );
                [width / 2, height / 2]
            }
        };
        let (width, height) = (size.width + 2 * across, size.height + 2 * down);
        require!(
            Size { width, height }.is_allowed(),
            "GaussianBlur: an image {size} and its mirrored border have more than 2^28 pixels; \
             crop or resize first"
        );
        Ok(input)
    }

    fn plan(&self, draws: &mut Draws, plan: &mut Plan) -> Result<()> {
        let sigma = draws.next_stream().between(self.sigma[0], self.sigma[1]);
        draws.record("GaussianBlur", || vec![("sigma", Drawn::Number(sigma))]);
        match self.form {
            Form::Pillow => {
                PillowBlur::plan(sigma, plan);
                Ok(())
            }
            Form::Scipy => add(plan, TruncatingBlur::new(sigma), PaddingMode::Symmetric),
            Form::Torchvision(sides) => {
                let blur = RoundingBlur::new(sigma, sides.map(|side| side / 2));
                add(plan, blur, PaddingMode::Reflect)
            }
        }
    }
}

fn add<B: Blur>(plan: &mut Plan, blur: Option<B>, border: PaddingMode) -> Result<()>
where
    Operation: From<Blurring<B>>,
{
    if let Some(blur) = blur {
        let [across, down] = blur.radii();
        let border = Padding::new(plan.size(), [across, down, across, down], border, [0; 3])?;
        plan.paint(Blurring { border, blur });
    }
    Ok(())
}

#[derive(Clone, Debug)]
pub(super) struct Blurring<B> {
    border: Padding,
    blur: B,
}

impl<B: Blur> Blurring<B> {
    /// A window and its halo, within the image and its border.
    fn with_halo(&self, mut window: Region) -> Region {
        let [across, down] = self.blur.radii();
        window.size.width += 2 * across;
        window.size.height += 2 * down;
        window
    }
}

impl<B: Blur> Operate for Blurring<B> {
    fn describe(&self) -> String {
        let [across, down] = self.blur.radii();
        format!("blur, radius {}", across.max(down))
    }

    fn input_region(&self, window: Region) -> Region {
        self.border.input_region(self.with_halo(window))
    }

    fn run(&self, mut input: Planes, window: Region) -> Planes {
        let needed = self.with_halo(window);
        // A halo that crosses an edge folds back on itself, and so covers less of the input.
        if input.size() != needed.size {
            input = self.border.run(input, needed);
        }
        self.blur.run(Isa::best(), &input)
    }
}

#[derive(Clone, Debug)]
pub(super) struct PillowBlur {
    blur: BoxBlur,
    size: Size,
}

impl PillowBlur {
    pub fn plan(sigma: f64, plan: &mut Plan) {
        if let Some(blur) = BoxBlur::new(sigma) {
            plan.paint(Self {
                blur,
                size: plan.size(),
            });
        }
    }
}

impl Operate for PillowBlur {
    fn describe(&self) -> String {
        format!("blur, radius {}", self.blur.reach())
    }

    fn input_region(&self, window: Region) -> Region {
        let reach = self.blur.reach();
        let widened =
            |span: std::ops::Range<usize>| span.start.saturating_sub(reach)..span.end + reach;
        Region::new(widened(window.columns()), widened(window.rows()))
            .intersection(self.size.whole())
    }

    fn run(&self, input: Planes, window: Region) -> Planes {
        let kept = window.within(self.input_region(window));
        self.blur.run(Isa::best(), input).crop(kept)
    }
}
