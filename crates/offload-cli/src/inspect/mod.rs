//! `offload inspect`.

mod json;
mod packages;
mod serves;
mod tables;

pub use json::ImageJson;
pub use tables::{write_notes, write_summary};

use crate::input::Input;
use crate::signatures;
use crate::survey::Subject;
use crate::terminal::Stdout;
use anyhow::Result;
use offload_image::{Contents, Image, KernelInfo, Metadata, Signature};
use serves::Serves;
use std::collections::HashMap;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Options {
    /// Libraries, programs, images, folders, or packages such as .whl, .conda, .deb and .tar.gz
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Also list variables, and kernels with their parameters' types, which unpacks every image
    #[arg(short, long)]
    kernels: bool,
    /// Also list each image, with its place in the file
    #[arg(short, long)]
    images: bool,
    /// Also list every file of a package
    #[arg(short, long)]
    verbose: bool,
}

/// An image's kernels and variables, or why they cannot be read.
type Details = Result<Inside, offload_image::Error>;

struct Inside {
    metadata: Metadata,
    /// The signatures by symbol, or why they cannot be read.
    signatures: Result<HashMap<String, Signature>, String>,
}

impl Inside {
    fn read(image: &Image) -> Details {
        Ok(Self {
            metadata: image.metadata()?,
            signatures: signatures::by_symbol(image),
        })
    }

    fn signature(&self, kernel: &KernelInfo) -> Option<&Signature> {
        let signature = self.signatures.as_ref().ok()?.get(&kernel.name);
        signature.filter(|it| it.agrees_with(&kernel.params))
    }
}

pub fn run(options: &Options, out: &mut Stdout) -> Result<()> {
    match &Subject::open(&options.paths)? {
        Subject::File(input) => {
            let contents = input.contents()?;
            let serves = Serves::of_file(&contents);
            input.ensure_unchanged()?;
            list_file(options, input, &contents, &serves, out)
        }
        subject @ Subject::Zip(input) => {
            let contents = input.contents()?;
            let survey = subject.survey(&options.paths, Serves::of_file)?;
            list_file(
                options,
                input,
                &contents,
                &Serves::of_packages(&survey.packages, |serves| serves),
                out,
            )
        }
        subject => packages::run(options, subject, out),
    }
}

fn list_file(
    options: &Options,
    input: &Input,
    contents: &Contents,
    serves: &Serves,
    out: &mut Stdout,
) -> Result<()> {
    let details: Vec<Details> = match options.kernels {
        true => input.unpack_each(contents.images(), |image| Ok(Inside::read(image)))?,
        false => Vec::new(),
    };
    let problems = problems(contents, &details);
    problems.iter().for_each(|problem| input.warn(problem));
    if out.wants_json {
        let path = &options.paths[0];
        out.json(&json::Listing::new(
            path,
            contents,
            &details,
            problems,
            serves.names(),
        ))?;
    }
    if !out.wants_text {
        return Ok(());
    }
    write_summary(out, &input.name, contents)?;
    serves.write(out)?;
    if options.images {
        tables::write_images(out, contents.images())?;
    }
    tables::write_kernels(out, contents.images(), &details)?;
    write_notes(out, contents)
}

/// What unpacking found wrong. The file's notes already tell of images that nobody can read.
fn problems(contents: &Contents, details: &[Details]) -> Vec<String> {
    let of_image = |(image, details): (&Image, &Details)| -> Vec<String> {
        match details {
            Ok(inside) => (inside.metadata.kernels.iter())
                .filter_map(|kernel| kernel.environment().err())
                .map(|error| format!("{}: {error}", image.origin()))
                .chain(inside.signatures.as_ref().err().cloned())
                .collect(),
            Err(error) if image.is_readable() => vec![error.to_string()],
            Err(_) => Vec::new(),
        }
    };
    contents
        .images()
        .iter()
        .zip(details)
        .flat_map(of_image)
        .collect()
}

fn param_kind(kind: offload_image::ParamKind) -> &'static str {
    use offload_image::ParamKind::{Pointer, SharedDistance, SharedPointer, Value};
    match kind {
        Pointer => "pointer",
        Value => "value",
        SharedPointer => "shared-pointer",
        SharedDistance => "shared-distance",
        _ => "pointer-or-value",
    }
}
