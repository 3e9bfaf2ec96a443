//! `offload run`.

mod argument;
mod constants;
mod element;
mod float16;
mod launch;
mod npy;
mod number;
mod order;
mod shape;
mod typed;

use crate::input::Input;
use crate::output::{self, Draft, Output};
use crate::table::Align::Left;
use crate::table::Table;
use crate::terminal::{self, PLAIN, STRONG, Stdout};
use crate::{descriptor, text};
use anyhow::{Context, Result, ensure};
use argument::{Array, Given};
use launch::{Launcher, Request};
use offload::{Device, Kernel};
use offload_image::names::{demangle, short_name};
use offload_image::{ExecutionMode, Param, Signature};
use serde_json::{Value, json};
use shape::Shape;
use std::ffi::OsString;
use std::num::NonZeroU32;
use std::path::{self, Path, PathBuf};
use std::time::Duration;

#[derive(clap::Args)]
#[command(after_help = argument::HELP)]
pub struct Options {
    /// An image, a fat binary, or a library that holds some
    file: PathBuf,
    /// The kernel's symbol, or its C++ name such as 'softmax<128>'
    kernel: String,
    /// One for each of the kernel's parameters; see below
    #[arg(value_name = "ARG", value_hint = clap::ValueHint::FilePath)]
    arguments: Vec<OsString>,
    /// Such as cuda:1, gpu, cpu or rank [default: OFFLOAD_DEVICE, or the first that the file fits]
    #[arg(short, long)]
    device: Option<String>,
    #[command(flatten)]
    shape: shape::Options,
    #[command(flatten)]
    constants: constants::Options,
    /// Launch this many times, each on the same inputs, and print the median time
    #[arg(short, long, value_name = "N", default_value = "1")]
    repeat: NonZeroU32,
    /// Ignore the types that the file records, and pass each argument's bits as they are
    #[arg(long)]
    untyped: bool,
}

pub fn run(options: &Options, out: &mut Stdout) -> Result<()> {
    let input = Input::open(&options.file)?;
    let file = options.constants.apply(input.bytes());
    input.ensure_unchanged()?;
    let file = file.context(input.name.clone())?;
    let device = choose_device(options.device.as_deref(), &file)?;
    // SAFETY: whoever runs this command vouches for the file's code.
    let program = unsafe { device.load(&file) };
    input.ensure_unchanged()?;
    let program = program.context(input.name.clone())?;
    program.warnings().for_each(terminal::warning);
    let kernel = program.kernel(&options.kernel)?;
    let signature = match options.untyped || is_openmp(&kernel) {
        true => None,
        false => typed::signature(&program, &kernel, input.bytes()),
    };
    let given = parse_arguments(&kernel, signature.as_ref(), &input, &options.arguments)?;
    let arrays: Vec<&Array> = given.iter().filter_map(Given::array).collect();
    let outputs = outputs(&options.file, &arrays)?;
    let (request, shape) = request(&options.shape, &kernel, &arrays)?;

    let files: Vec<Output> = Output::claim(outputs.iter().map(|&(path, _)| path))?;
    if out.wants_json {
        out.keep_to_itself()?;
    }
    let mut launcher = Launcher::new(&device, &given)?;
    let launches = (0..options.repeat.get()).map(|_| launcher.time(&kernel, request));
    let mut times: Vec<Duration> = launches.collect::<Result<_>>()?;
    times.sort_unstable();
    let mut drafts: Vec<Draft> = Vec::new();
    for ((file, (_, array)), data) in files.iter().zip(&outputs).zip(launcher.results()?) {
        let data: Vec<u8> = array.layout.to_file_order(data);
        drafts.push(file.draft(&[&array.layout.header(), &data])?);
    }
    drafts.into_iter().try_for_each(Draft::commit)?;

    let (median, best) = (times[times.len() / 2], times[0]);
    let arguments: Vec<String> = given.iter().map(Given::to_string).collect();
    if out.wants_json {
        return out.json(&json!({
            "kernel": kernel.name(),
            "arguments": arguments,
            "device": device.to_string(),
            "groups": shape.as_ref().map(|shape| shape.groups),
            "group_size": shape.as_ref().map(|shape| shape.group_size),
            "cooperative": options.shape.cooperative,
            "cluster_size": options.shape.cluster,
            "launches": times.len(),
            "seconds": median.as_secs_f64(),
            "best_seconds": best.as_secs_f64(),
            "outputs": Value::from_iter(outputs.iter().map(|(path, _)| path.to_string_lossy())),
        }));
    }
    let mut table = Table::new([("", Left); 2]);
    let mut line = |style, label, value: String| table.styled_row(style, [label, &value]);
    line(
        PLAIN,
        "kernel",
        format!("{}({})", short_name(kernel.name()), arguments.join(", ")),
    );
    line(
        PLAIN,
        "device",
        format!("{device} ({}, {})", device.info().name, device.target()),
    );
    if let Some(Shape { groups, group_size }) = shape {
        let mut grid = format!(
            "{} groups of {}",
            text::extent(groups),
            text::extent(group_size)
        );
        if let Some(size) = options.shape.cluster {
            grid += &format!(", in clusters of {}", text::extent(size));
        }
        if options.shape.cooperative {
            grid += ", cooperative";
        }
        line(PLAIN, "grid", grid);
    }
    let spread = match times.len() {
        1 => String::new(),
        count => format!(" (median of {count}; best {best:.1?})"),
    };
    line(STRONG, "time", format!("{median:.1?}{spread}"));
    for (path, array) in outputs {
        line(
            PLAIN,
            "wrote",
            format!("{} ({})", path.display(), array.layout),
        );
    }
    Ok(table.write(out, "")?)
}

fn choose_device(selector: Option<&str>, file: &[u8]) -> offload::Result<Device> {
    match selector {
        Some(selector) => Device::select(selector),
        None if std::env::var_os("OFFLOAD_DEVICE").is_some() => Device::open(),
        None => (Device::all().into_iter().find(|device| device.fits(file)))
            .map_or_else(Device::open, Ok),
    }
}

fn is_openmp(kernel: &Kernel) -> bool {
    kernel.mode() != ExecutionMode::Bare || kernel.loop_params().len() != kernel.params().len()
}

fn parse_arguments(
    kernel: &Kernel,
    signature: Option<&Signature>,
    file: &Input,
    texts: &[OsString],
) -> Result<Vec<Given>> {
    let params: Vec<Param> = match is_openmp(kernel) {
        true => kernel.loop_params().into(),
        false if signature.is_some() => kernel.params().into(),
        false => number::typed_params(kernel, file.bytes()),
    };
    file.ensure_unchanged()?;
    ensure!(
        texts.len() == params.len(),
        "`{}` takes {}, but got {}; `offload inspect --kernels` lists them",
        text::escaped(&signature.map_or_else(|| demangle(kernel.name()), Signature::to_string)),
        text::count(params.len(), "argument"),
        texts.len()
    );
    let parse = |(index, (text, param)): (usize, (&OsString, &Param))| {
        let place = || format!("argument {index} (from 0), `{}`", text::path(text.as_ref()));
        if let Some(signature) = signature {
            return typed::parse(text, *param, &signature.params[index]).with_context(place);
        }
        number::ensure_not_bfloat(kernel, index, &text.to_string_lossy()).with_context(place)?;
        Given::parse(text, param, is_openmp(kernel), None).with_context(place)
    };
    texts.iter().zip(&params).enumerate().map(parse).collect()
}

/// The arrays to save. None may replace the kernels' file, another array's input, or another output.
fn outputs<'a>(file: &Path, arrays: &[&'a Array]) -> Result<Vec<(&'a Path, &'a Array)>> {
    let mut outputs: Vec<(&Path, &Array)> = Vec::new();
    for &array in arrays {
        let Some(path) = array.destination.as_deref() else {
            continue;
        };
        output::ensure_apart(path, file)?;
        let own_source = array.source.as_ref().map(|(source, _)| source);
        for (source, _) in arrays.iter().filter_map(|other| other.source.as_ref()) {
            if Some(source) != own_source {
                output::ensure_apart(path, source)?;
            }
        }
        for (earlier, _) in &outputs {
            let is_other = path::absolute(earlier)? != path::absolute(path)?
                && !(descriptor::is_stdout(earlier) && descriptor::is_stdout(path));
            ensure!(
                is_other,
                "two arrays would be saved as {}; name another file",
                text::path(path)
            );
        }
        outputs.push((path, array));
    }
    Ok(outputs)
}

/// What to launch, and its shape unless the runtime decides that.
fn request(
    options: &shape::Options,
    kernel: &Kernel,
    arrays: &[&Array],
) -> Result<(Request, Option<Shape>)> {
    let lengths: Vec<usize> = arrays.iter().map(|array| array.layout.elements).collect();
    if kernel.mode() != ExecutionMode::Bare {
        return Ok((Request::Loop(options.openmp_loop(&lengths, None)?), None));
    }
    let shape = options.shape(
        &lengths,
        kernel.max_group_items(),
        kernel.required_group_size(),
    )?;
    let request = match is_openmp(kernel) {
        true => Request::Loop(options.openmp_loop(&lengths, Some(&shape))?),
        false => Request::Grid(options.grid(&shape)),
    };
    Ok((request, Some(shape)))
}
