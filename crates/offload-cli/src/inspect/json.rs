//! A listing as JSON. It is typed, since a library can hold a million kernels.

use super::{Details, param_kind};
use offload_image::names::demangle;
use offload_image::{
    Contents, GlobalInfo, Image, KernelInfo, Param, Passing, Signature, TypedParam,
};
use serde::Serialize;
use std::borrow::Cow;
use std::path::Path;

#[derive(Serialize)]
pub struct Listing<'a> {
    file: Cow<'a, str>,
    serves: Vec<String>,
    images: Vec<ImageJson<'a>>,
    warnings: Vec<String>,
    notes: &'a [String],
}

impl<'a> Listing<'a> {
    pub fn new(
        file: &'a Path,
        contents: &'a Contents,
        details: &'a [Details],
        problems: Vec<String>,
        serves: Vec<String>,
    ) -> Self {
        let image = |index: usize| ImageJson {
            details: details.get(index).map(DetailsJson::new),
            ..ImageJson::new(contents, index)
        };
        let damage = contents.warnings().iter().map(ToString::to_string);
        Self {
            file: file.to_string_lossy(),
            serves,
            images: (0..contents.images().len()).map(image).collect(),
            warnings: damage.chain(problems).collect(),
            notes: contents.notes(),
        }
    }
}

#[derive(Serialize)]
pub struct ImageJson<'a> {
    index: usize,
    format: &'static str,
    target: &'a str,
    version: Option<String>,
    size: u64,
    group: usize,
    origin: String,
    runs_on: String,
    readable: bool,
    #[serde(flatten)]
    details: Option<DetailsJson<'a>>,
}

impl<'a> ImageJson<'a> {
    pub fn new(contents: &'a Contents, index: usize) -> Self {
        let image: &Image = &contents.images()[index];
        Self {
            index,
            format: image.format().name(),
            target: image.target(),
            version: image.version().map(|version| version.to_string()),
            size: image.size(),
            group: image.group(),
            origin: image.origin(),
            runs_on: image.serves(),
            readable: image.is_readable(),
            details: None,
        }
    }
}

#[derive(Default, Serialize)]
struct DetailsJson<'a> {
    kernels: Vec<KernelJson<'a>>,
    globals: Vec<GlobalJson<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

impl<'a> DetailsJson<'a> {
    fn new(details: &'a Details) -> Self {
        match details {
            Ok(inside) => Self {
                kernels: (inside.metadata.kernels.iter())
                    .map(|kernel| KernelJson::new(kernel, inside.signature(kernel)))
                    .collect(),
                globals: inside
                    .metadata
                    .globals
                    .iter()
                    .map(GlobalJson::new)
                    .collect(),
                error: None,
            },
            Err(error) => Self {
                error: Some(error.to_string()),
                ..Self::default()
            },
        }
    }
}

#[derive(Serialize)]
struct KernelJson<'a> {
    name: &'a str,
    demangled: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    source_name: Option<&'a str>,
    mode: Option<&'static str>,
    params: Vec<ParamJson<'a>>,
    shared_bytes: u32,
    private_bytes: u32,
    max_group_items: Option<u32>,
    required_group_size: Option<[u32; 3]>,
}

impl<'a> KernelJson<'a> {
    fn new(kernel: &'a KernelInfo, signature: Option<&'a Signature>) -> Self {
        let mut typed = signature.into_iter().flat_map(|it| &it.params);
        let param = |param: &Param| ParamJson {
            kind: param_kind(param.kind),
            offset: param.offset,
            size: param.size,
            typed: param
                .kind
                .is_given()
                .then(|| typed.next().map(TypedJson::new))
                .flatten(),
        };
        Self {
            name: &kernel.name,
            demangled: demangle(&kernel.name),
            source_name: signature.map(|it| &*it.name),
            mode: kernel.environment().ok().map(|stated| stated.mode.name()),
            params: kernel.params.iter().map(param).collect(),
            shared_bytes: kernel.static_shared_bytes,
            private_bytes: kernel.private_bytes,
            max_group_items: kernel.max_group_items,
            required_group_size: kernel.required_group_size,
        }
    }
}

#[derive(Serialize)]
struct ParamJson<'a> {
    kind: &'static str,
    offset: u32,
    size: u32,
    #[serde(flatten)]
    typed: Option<TypedJson<'a>>,
}

#[derive(Serialize)]
struct TypedJson<'a> {
    name: &'a str,
    r#type: &'a str,
    passing: &'static str,
    data: String,
}

impl<'a> TypedJson<'a> {
    fn new(param: &'a TypedParam) -> Self {
        Self {
            name: &param.name,
            r#type: &param.spelling,
            passing: match param.passing {
                Passing::Value => "value",
                Passing::ConstPointer => "const-pointer",
                _ => "mut-pointer",
            },
            data: param.data.to_string(),
        }
    }
}

#[derive(Serialize)]
struct GlobalJson<'a> {
    name: &'a str,
    demangled: String,
    size: u64,
}

impl<'a> GlobalJson<'a> {
    fn new(global: &'a GlobalInfo) -> Self {
        Self {
            name: &global.name,
            demangled: demangle(&global.name),
            size: global.size,
        }
    }
}
