//! A list of instructions, each with a judge of its results, that runs as one kernel on seeded operands.

use super::kernel::{self, Code, Shape, Step};
use super::numbers::Number;
use crate::harness::Subject;
use offload::{Backend, Grid, Result};

/// Takes the lanes of the operands and those of the result, and says whether the result is right.
type Judge = Box<dyn Fn(&[u64], &[u64]) -> bool>;

#[derive(Default)]
pub struct Table(Vec<(Step, Judge)>);

impl Table {
    pub fn judged(
        &mut self,
        code: Code,
        operands: &[Shape],
        result: Shape,
        judge: impl Fn(&[u64], &[u64]) -> bool + 'static,
    ) {
        let operands = operands.into();
        self.0.push((
            Step {
                code,
                operands,
                result,
            },
            Box::new(judge),
        ));
    }

    /// Adds an instruction whose result has the bits that `expected` gives, or is unspecified if that gives none.
    /// One NaN is as good as another.
    pub fn exact<Lanes: AsRef<[u64]>>(
        &mut self,
        code: Code,
        operands: &[Shape],
        result: Shape,
        expected: impl Fn(&[u64]) -> Option<Lanes> + 'static,
    ) {
        let number = result.0;
        let is_nan = move |bits| matches!(number, Number::Float(_)) && number.float(bits).is_nan();
        self.judged(code, operands, result, move |operands, found| {
            expected(operands).is_none_or(|expected| {
                let mut pairs = expected.as_ref().iter().zip(found);
                pairs.all(|(&expected, &found)| {
                    expected == found || is_nan(expected) && is_nan(found)
                })
            })
        });
    }

    pub fn check(&self, subject: &Subject) -> Result<()> {
        // Rigs interpret kernels, so GPUs get fewer items.
        let groups = if subject.device.backend() == Backend::Host {
            16
        } else {
            2
        };
        let steps: Vec<&Step> = self.0.iter().map(|(step, _)| step).collect();
        let (items, mut rng) = (groups as usize * 64, fastrand::Rng::with_seed(1));
        let row: Vec<Number> = steps.iter().flat_map(|step| step.inputs()).collect();
        let inputs: Vec<u64> = row
            .repeat(items)
            .into_iter()
            .map(|number| number.random(&mut rng))
            .collect();
        let queue = &subject.queue;
        let mut outputs =
            queue.zeros::<u64>(items * steps.iter().map(|step| step.result.1).sum::<usize>())?;
        // SAFETY: the module has no constructors, and each item has a row of both arrays.
        unsafe {
            let kernel = subject
                .device
                .load(&kernel::module(&steps))?
                .kernel("steps")?;
            queue.launch(
                &kernel,
                Grid::new(groups, 64),
                (&queue.upload(&inputs)?, &mut outputs),
            )?;
        }

        let outputs = queue.download(&outputs)?;
        let (mut inputs, mut outputs) = (&inputs[..], &outputs[..]);
        let mut failures = vec![None; steps.len()];
        for _ in 0..items {
            for ((step, judge), failure) in self.0.iter().zip(&mut failures) {
                let operands = inputs.split_off(..step.inputs().count()).unwrap();
                let found = outputs.split_off(..step.result.1).unwrap();
                if !judge(operands, found) {
                    *failure = Some(format!("{step:?} made {found:x?} of {operands:x?}"));
                }
            }
        }
        let failures: Vec<String> = failures.into_iter().flatten().collect();
        assert!(
            failures.is_empty(),
            "wrong results:\n{}",
            failures.join("\n")
        );
        Ok(())
    }
}
