//! The image format: a line `#rpn`, then a line `name: formula` for each kernel.
//!
//! Every kernel takes `(float a, const float *x, float *y, uint32_t n)`. Its work-items below `n`
//! set their `y` to the formula, which is in reverse Polish notation.

use offload_image::{Param, ParamKind};
use plugin_core::{Result, error};
use std::collections::BTreeMap;

pub const MAGIC: &[u8] = b"#rpn";
/// The height of the device's stack.
const REGISTERS: usize = 4;

/// A launch's argument block, as [`params`] describes it.
#[derive(Clone, Copy)]
#[repr(C, packed)]
pub struct Arguments {
    pub a: f32,
    pub x: u64,
    pub y: u64,
    pub n: u32,
}

pub fn params() -> Vec<Param> {
    vec![
        Param::new(0, 4, ParamKind::Value),
        Param::new(4, 8, ParamKind::Pointer),
        Param::new(12, 8, ParamKind::Pointer),
        Param::new(20, 4, ParamKind::Value),
    ]
}

enum Step {
    /// Pushes `a`, `x` or `y`, by its place in that list.
    Load(usize),
    Apply(fn(f32, f32) -> f32),
}

/// Steps that stay within the stack, and leave one value on it.
pub struct Formula(Vec<Step>);

impl Formula {
    fn parse(text: &str) -> Result<Self> {
        let (mut steps, mut height) = (Vec::new(), 0_usize);
        for word in text.split_whitespace() {
            let step = match word {
                "a" => Step::Load(0),
                "x" => Step::Load(1),
                "y" => Step::Load(2),
                "+" => Step::Apply(|left, right| left + right),
                "-" => Step::Apply(|left, right| left - right),
                "*" => Step::Apply(|left, right| left * right),
                _ => {
                    return Err(error!(
                        InvalidImage,
                        "{word:?} is none of a, x, y, +, - and *"
                    ));
                }
            };
            height = match step {
                Step::Load(_) if height < REGISTERS => height + 1,
                Step::Load(_) => {
                    return Err(error!(
                        DoesNotFit,
                        "the device holds {REGISTERS} values at once; put an operator earlier"
                    ));
                }
                Step::Apply(_) if height >= 2 => height - 1,
                Step::Apply(_) => return Err(error!(InvalidImage, "{word:?} needs two values")),
            };
            steps.push(step);
        }
        match height {
            1 => Ok(Self(steps)),
            _ => Err(error!(InvalidImage, "it leaves {height} values, not one")),
        }
    }

    pub fn evaluate(&self, a_x_y: [f32; 3]) -> f32 {
        let mut stack = [0.0; REGISTERS];
        for step in &self.0 {
            let [top, second, third, fourth] = stack;
            stack = match *step {
                Step::Load(which) => [a_x_y[which], top, second, third],
                Step::Apply(operator) => [operator(second, top), third, fourth, 0.0],
            };
        }
        stack[0]
    }
}

/// An image's kernels, by name.
pub type Program = BTreeMap<String, Formula>;

pub fn parse(image: &[u8]) -> Result<Program> {
    let (text, mut program) = (String::from_utf8_lossy(image), Program::new());
    let lines = text.lines().zip(1_usize..).skip(1);
    for (line, number) in lines.filter(|(line, _)| !line.trim().is_empty()) {
        let Some((name, formula)) = line.split_once(':') else {
            return Err(error!(InvalidImage, "line {number} is not `name: formula`"));
        };
        let formula =
            Formula::parse(formula).map_err(|why| why.context(format!("line {number}")))?;
        if program.insert(name.trim().into(), formula).is_some() {
            return Err(error!(InvalidImage, "line {number} defines {name:?} again"));
        }
    }
    Ok(program)
}
