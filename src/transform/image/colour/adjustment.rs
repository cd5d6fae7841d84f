//! The changes of Pillow's `ImageEnhance` and `ImageOps`, which the colour steps choose among.

use crate::kernel::tone::{self, ToneTable, blend_table, table};
use crate::kernel::{Isa, Planes, Region, Size};
use crate::transform::image::operation::Operate;
use crate::transform::image::plan::Plan;

/// One change of colours. A factor of one changes nothing, and a factor may exceed one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::transform) enum Adjustment {
    Brightness(f64),
    Contrast(f64),
    Saturation(f64),
    Sharpness(f64),
    /// A share of a full turn, from -0.5 to 0.5.
    Hue(f64),
    /// How many bits are kept, from 0 to 8.
    Posterize(u8),
    /// Inverts the values at or above this threshold.
    Solarize(f64),
    /// Adds this to the values below 128, as timm does.
    SolarizeAdd(u8),
    AutoContrast,
    Equalize,
    Invert,
}

impl Adjustment {
    pub fn plan(self, plan: &mut Plan) {
        plan.paint(Adjust {
            adjustment: self,
            size: plan.size(),
        });
    }
}

#[derive(Clone, Debug)]
pub(in crate::transform::image) struct Adjust {
    adjustment: Adjustment,
    size: Size,
}

impl Operate for Adjust {
    fn describe(&self) -> String {
        use Adjustment::*;
        match self.adjustment {
            Brightness(factor) => format!("brightness times {factor:.2}"),
            Contrast(factor) => format!("contrast times {factor:.2}"),
            Saturation(factor) => format!("saturation times {factor:.2}"),
            Sharpness(factor) => format!("sharpness times {factor:.2}"),
            Hue(turn) => format!("turn hue by {turn:.2}"),
            Posterize(bits) => format!("posterize to {bits} bits"),
            Solarize(threshold) => format!("solarize from {threshold:.0}"),
            SolarizeAdd(amount) => format!("add {amount} to dark values"),
            AutoContrast => "autocontrast".into(),
            Equalize => "equalize".into(),
            Invert => "invert".into(),
        }
    }

    fn input_region(&self, window: Region) -> Region {
        use Adjustment::*;
        match self.adjustment {
            Contrast(_) | AutoContrast | Equalize => self.size.whole(),
            Sharpness(_) => Region::new(
                window.left.saturating_sub(1)..window.columns().end + 1,
                window.top.saturating_sub(1)..window.rows().end + 1,
            )
            .intersection(self.size.whole()),
            _ => window,
        }
    }

    fn run(&self, mut input: Planes, window: Region) -> Planes {
        use Adjustment::*;
        let (isa, kept) = (Isa::best(), window.within(self.input_region(window)));
        let each_channel = |table: &dyn Fn(usize) -> ToneTable| -> Vec<ToneTable> {
            (0..input.channels()).map(table).collect()
        };
        let tables = match self.adjustment {
            Brightness(factor) => vec![blend_table(0, factor as f32)],
            Contrast(factor) => vec![blend_table(tone::mean_grey(isa, &input), factor as f32)],
            Posterize(bits) => vec![table(|v| v & !u8::MAX.unbounded_shr(bits.into()))],
            Solarize(threshold) => vec![table(|v| if f64::from(v) < threshold { v } else { !v })],
            SolarizeAdd(more) => vec![table(|v| if v < 128 { v.saturating_add(more) } else { v })],
            Invert => vec![table(|v| !v)],
            AutoContrast => each_channel(&|channel| tone::stretching_table(isa, &input, channel)),
            Equalize => each_channel(&|channel| tone::equalizing_table(&input, channel)),
            Sharpness(factor) => return tone::sharpen(isa, &input, factor as f32).crop(kept),
            Saturation(_) | Hue(_) if input.channels() == 1 => return input,
            Saturation(factor) => {
                tone::saturate(isa, &mut input, factor as f32);
                return input;
            }
            Hue(turn) => {
                tone::turn_hue(isa, &mut input, (turn * 255.0) as i32 as u8);
                return input;
            }
        };
        let mut output = input.crop(kept);
        for (channel, table) in (0..output.channels()).zip(tables.iter().cycle()) {
            tone::look_up(isa, &mut output, channel, table);
        }
        output
    }
}
