//! The resolution and the objective power that a slide's file states.

use std::sync::LazyLock;

use regex::bytes::Regex;

/// Aperio's `|MPP = 0.499`, and OME's attribute, whose unit is by default the micrometre.
static MPP: LazyLock<Regex> = LazyLock::new(|| number_after(r#"\|MPP *= *|PhysicalSizeX=""#));
static POWER: LazyLock<Regex> =
    LazyLock::new(|| number_after(r#"\|AppMag *= *|NominalMagnification=""#));

fn number_after(names: &str) -> Regex {
    Regex::new(&format!("(?:{names})([0-9]+(?:[.,][0-9]+)?)")).expect("it is valid")
}

fn find(expression: &Regex, text: &[u8]) -> Option<f64> {
    let number = str::from_utf8(expression.captures(text)?.get(1)?.as_bytes()).ok()?;
    // Some scanners write numbers in their locale.
    number.replace(',', ".").parse().ok()
}

/// Programs write 72 or 300 dots an inch, or 1 a unit, where they know no resolution.
pub(super) fn plausible_mpp(mpp: Option<f64>) -> Option<f64> {
    mpp.filter(|mpp| (0.01..=20.0).contains(mpp))
}

pub(super) fn plausible_power(power: Option<f64>) -> Option<f64> {
    power.filter(|power| (0.1..=1000.0).contains(power))
}

pub(super) fn described_mpp(description: &[u8]) -> Option<f64> {
    plausible_mpp(find(&MPP, description))
}

pub(super) fn described_power(description: &[u8]) -> Option<f64> {
    plausible_power(find(&POWER, description))
}
