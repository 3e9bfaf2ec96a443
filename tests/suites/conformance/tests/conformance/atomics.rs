//! Every atomic operation on every kind of memory. Some GPUs drop an operation that their bus cannot carry.

use crate::harness::{Subject, launch, load, random_words};
use offload::{Error, ErrorKind, Grid, Pod, Program, Result, SliceMut};
use std::fmt::Debug;

cases![
    atomics_on_device_memory,
    atomics_on_pinned_memory,
    atomics_on_managed_memory,
    atomics_on_registered_memory,
];

const GROUPS: u32 = 2;
const GROUP_ITEMS: u32 = 40;
const ITEMS: usize = (GROUPS * GROUP_ITEMS) as usize;

#[derive(Clone, Copy)]
enum Place {
    Device,
    Pinned,
    Managed,
    Registered,
}

fn atomics_on_device_memory(t: &Subject) -> Result<()> {
    check_all(t, Place::Device)
}

fn atomics_on_pinned_memory(t: &Subject) -> Result<()> {
    check_all(t, Place::Pinned)
}

fn atomics_on_managed_memory(t: &Subject) -> Result<()> {
    check_all(t, Place::Managed)
}

fn atomics_on_registered_memory(t: &Subject) -> Result<()> {
    check_all(t, Place::Registered)
}

fn check_all(t: &Subject, place: Place) -> Result<()> {
    if matches!(place, Place::Pinned | Place::Registered) && t.device.drops_pinned_atomics() {
        return Err(Error::new(
            ErrorKind::Unsupported,
            "this machine has no PCIe atomics",
        ));
    }
    let program = load(&t.device, &offload_conformance::kernels("atomics.offload"))?;
    let run = Run { t, program, place };
    // Some bits are set in every value and some in none, so that `and` and `or` have something to show.
    let words = random_words(4, ITEMS).into_iter();
    let words: Vec<u32> = words.map(|word| word & !0xf0 | 0x0a00).collect();
    let narrow = words.iter().map(|&word| word.into());
    run.integers("on_u32", narrow.collect(), |value| value as u32)?;
    let wide = words.iter().map(|&word| i64::from(word as i32) << 20 | 1);
    run.integers("on_i64", wide.collect(), |value| value)?;

    // Sums of such numbers are exact in any order.
    let numbers = Vec::from_iter(words.iter().map(|&word| f32::from(word as i16 >> 3) / 4.0));
    run.floats("on_f32", &numbers, |value| value)?;
    if run.program.kernel_names().any(|name| name == "on_f64") {
        run.floats("on_f64", &numbers, f64::from)?;
    }
    Ok(())
}

struct Run<'a> {
    t: &'a Subject,
    program: Program,
    place: Place,
}

impl Run<'_> {
    /// Lets `work` change memory at this run's place, which first holds `first`, and returns what it then holds.
    fn change<T: Pod + Send + Sync>(
        &self,
        first: Vec<T>,
        work: impl FnOnce(SliceMut<'_, T>) -> Result<()>,
    ) -> Result<Vec<T>> {
        let Subject { device, queue, .. } = self.t;
        let mut buffer = match self.place {
            Place::Device => {
                let mut buffer = queue.upload(&first)?;
                work((&mut buffer).into())?;
                return queue.download(&buffer);
            }
            Place::Pinned => device.alloc_pinned(first.len())?,
            Place::Managed => device.alloc_managed(first.len())?,
            Place::Registered => device.register(first.clone())?,
        };
        buffer.as_mut_slice()?.copy_from_slice(&first);
        work((&mut buffer).into())?;
        // A dropped buffer would be unregistered later, and could meanwhile share a page with the next.
        match self.place {
            Place::Registered => buffer.into_vec(),
            _ => Ok(buffer.as_slice()?.to_vec()),
        }
    }

    fn integers<T>(&self, name: &str, values: Vec<i64>, convert: fn(i64) -> T) -> Result<()>
    where
        T: Pod + Send + Sync + Debug + PartialEq + Into<i64>,
    {
        let (queue, kernel) = (&self.t.queue, self.program.kernel(name)?);
        let input = queue.upload(&Vec::from_iter(values.iter().copied().map(convert)))?;
        let mut found = queue.zeros::<T>(ITEMS)?;
        let first = [0, 0, values[0], values[0], -1, 0, 0, 0, 0, 0, 0, 0x100];
        let out = self.change(first.map(convert).into(), |out| {
            let grid = Grid::new(GROUPS, GROUP_ITEMS);
            launch(queue, &kernel, grid, (&input, out, &mut found))
        })?;

        let fold = |step: fn(i64, i64) -> i64| values.iter().copied().reduce(step).unwrap();
        let (sum, last) = (fold(|a, b| a + b), out[9].into());
        assert!(values.contains(&last), "{name}: no item left {last}");
        let (least, most) = (fold(i64::min), fold(i64::max));
        let (and, or, xor) = (fold(|a, b| a & b), fold(|a, b| a | b), fold(|a, b| a ^ b));
        let expected = [
            sum,
            -sum,
            least,
            most,
            and,
            or,
            xor,
            1,
            1,
            last,
            sum - last,
            0x1ff,
        ];
        assert_eq!(out, expected.map(convert), "{name}");

        // Exactly one item was the first to set each of the eight bits.
        let found = Vec::from_iter(queue.download(&found)?.into_iter().map(T::into));
        let firsts = (0..ITEMS).filter(|item| found[*item] & 1 << (item % 8) == 0);
        assert_eq!(firsts.count(), 8, "{name}: {found:x?}");
        assert!(
            found.iter().all(|bits| bits >> 8 == 1),
            "{name}: {found:x?}"
        );
        Ok(())
    }

    fn floats<T>(&self, name: &str, values: &[f32], convert: fn(f32) -> T) -> Result<()>
    where
        T: Pod + Send + Sync + Debug + PartialEq,
    {
        let (queue, kernel) = (&self.t.queue, self.program.kernel(name)?);
        let input = queue.upload(&Vec::from_iter(values.iter().copied().map(convert)))?;
        let out = self.change(vec![convert(0.0); 4], |out| {
            launch(
                queue,
                &kernel,
                Grid::new(GROUPS, GROUP_ITEMS),
                (&input, out),
            )
        })?;
        let fold = |step: fn(f32, f32) -> f32| values.iter().copied().fold(0.0, step);
        let sum = fold(|a, b| a + b);
        let expected = [sum, -sum, fold(f32::min), fold(f32::max)];
        assert_eq!(out, expected.map(convert), "{name}");
        Ok(())
    }
}
