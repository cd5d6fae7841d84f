//! Gaussian blur.

use shardlens::Error;
use shardlens::transform::{GaussianBlur, Step};

use crate::errors::Outcome;
use crate::options::Options;

pub fn step(step: &Options<'_>) -> Outcome<Option<Step>> {
    if step.0 != "GaussianBlur" {
        return Ok(None);
    }
    let refuse = |reason: &str| Err(Error::Usage(format!("GaussianBlur: {reason}")).into());
    let compat: String = step.get("compat")?;
    let blur = match (&compat[..], step.get::<Option<[usize; 2]>>("kernel_size")?) {
        ("torchvision", Some([width, height])) => GaussianBlur::new(height, width),
        ("torchvision", None) => return refuse("give a kernel_size, or compat=\"scipy\""),
        ("scipy", None) => GaussianBlur::scipy(),
        ("scipy", Some(_)) => {
            return refuse("compat=\"scipy\" takes no kernel_size; give only sigma=");
        }
        _ => {
            return refuse(&format!(
                "compat must be \"torchvision\" or \"scipy\", not {compat:?}"
            ));
        }
    };
    let [low, high] = step.get::<[f64; 2]>("sigma")?;
    Ok(Some(blur.sigma(low, high).into()))
}
