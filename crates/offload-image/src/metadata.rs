//! What an image says about its kernels and variables.

use std::ops::Range;

/// The kernels and variables of one image.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Metadata {
    /// Every entry point.
    pub kernels: Vec<KernelInfo>,
    /// Every named variable.
    pub globals: Vec<GlobalInfo>,
    /// The version (4 to 6) of an AMDGPU code object.
    pub code_object_version: Option<u8>,
}

impl Metadata {
    /// The kernel called `name`.
    pub fn kernel(&self, name: &str) -> Option<&KernelInfo> {
        self.kernels.iter().find(|kernel| kernel.name == name)
    }

    /// The variable called `name`.
    pub fn global(&self, name: &str) -> Option<&GlobalInfo> {
        self.globals.iter().find(|global| global.name == name)
    }
}

/// One entry point's signature and limits.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelInfo {
    /// The name as the image spells it, mangled or not.
    pub name: String,
    /// The explicit parameters, in order.
    pub params: Vec<Param>,
    /// AMDGPU's implicit parameters, which the runtime fills in.
    pub hidden_params: Vec<HiddenParam>,
    /// Shared (group-local) memory that every group takes, in bytes.
    pub static_shared_bytes: u32,
    /// Private memory that every work-item takes, in bytes.
    pub private_bytes: u32,
    /// An AMDGPU kernel makes calls whose depth the compiler could not bound, so it needs a stack
    /// beyond [`private_bytes`](Self::private_bytes).
    pub has_dynamic_stack: bool,
    /// The most work-items in a group that the kernel was compiled for.
    pub max_group_items: Option<u32>,
    /// The only group size that the kernel accepts.
    pub required_group_size: Option<[u32; 3]>,
    /// A function or variable that it uses and a device linker must still supply, in a relocatable cubin.
    pub undefined: Option<String>,
    /// How many blocks of dynamic shared memory it takes, if it has a [`ParamKind::SharedDistance`]. Else 0.
    pub shared_blocks: u32,
    pub(crate) environment: crate::environment::Stated,
}

impl KernelInfo {
    /// A kernel with this signature and no limits of its own.
    pub fn new(name: impl Into<String>, params: Vec<Param>) -> Self {
        Self {
            name: name.into(),
            params,
            ..Self::default()
        }
    }

    /// The size of the block that holds the explicit parameters, without trailing padding.
    pub fn param_bytes(&self) -> usize {
        let end = |param: &Param| param.offset as usize + param.size as usize;
        self.params.iter().map(end).max().unwrap_or(0)
    }
}

/// One explicit parameter and its place in the argument block.
///
/// Formats that have no argument block (SPIR-V, zebin) get C's layout of the parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Param {
    /// Bytes from the start of the block.
    pub offset: u32,
    /// Size in bytes.
    pub size: u32,
    /// What the kernel expects there.
    pub kind: ParamKind,
    /// The kind of number that it is, if it is one and the image says so, as PTX and SPIR-V do.
    pub number: Option<NumberKind>,
}

impl Param {
    /// A parameter at a known place.
    pub fn new(offset: u32, size: u32, kind: ParamKind) -> Self {
        Self {
            offset,
            size,
            kind,
            number: None,
        }
    }

    /// The parameter that C would place after `earlier`, or `None` if its place overflows.
    pub fn after(earlier: &[Self], size: u32, align: u32, kind: ParamKind) -> Option<Self> {
        let end = match earlier.last() {
            Some(last) => last.offset.checked_add(last.size)?,
            None => 0,
        };
        let offset = end.checked_next_multiple_of(align)?;
        offset.checked_add(size)?;
        Some(Self::new(offset, size, kind))
    }
}

/// What a parameter holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ParamKind {
    /// An address in global memory.
    Pointer,
    /// A scalar, vector or struct.
    Value,
    /// Eight bytes that the image does not describe further.
    PointerOrValue,
    /// The address of the launch's dynamic shared memory. The runtime supplies it, not the caller.
    /// Its size is 0 where the format has no argument block.
    SharedPointer,
    /// A `u32` with the bytes from one of the kernel's [blocks](KernelInfo::shared_blocks) of dynamic
    /// shared memory to the next. The runtime supplies it before a back end sees the arguments.
    SharedDistance,
}

impl ParamKind {
    /// Whether the caller of a launch supplies the parameter.
    pub fn is_given(self) -> bool {
        !matches!(self, Self::SharedPointer | Self::SharedDistance)
    }
}

/// How a scalar's bits are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NumberKind {
    /// A signed or unsigned integer. In PTX, one of 8 bytes may be an address.
    Integer,
    /// A floating-point number.
    Float,
}

/// One implicit parameter of an AMDGPU kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HiddenParam {
    /// The metadata's `.value_kind`, such as `hidden_block_count_x`.
    pub kind: String,
    /// Bytes from the start of the argument block.
    pub offset: u32,
    /// Size in bytes.
    pub size: u32,
}

/// A variable in device memory.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct GlobalInfo {
    /// The name as the image spells it.
    pub name: String,
    /// Size in bytes.
    pub size: u64,
    /// What it holds when the image is loaded.
    pub initial: InitialValue,
}

impl GlobalInfo {
    /// A variable of `size` bytes.
    pub fn new(name: impl Into<String>, size: u64, initial: InitialValue) -> Self {
        Self {
            name: name.into(),
            size,
            initial,
        }
    }

    /// Fills `out` with the start of the initial value, which lies in `image`.
    /// Returns `None` if the image does not state that value, or `out` is longer than the variable.
    pub fn read_initial(&self, image: &[u8], out: &mut [u8]) -> Option<()> {
        let stated: &[u8] = match &self.initial {
            _ if out.len() as u64 > self.size => return None,
            InitialValue::InImage(range) => image.get(range.clone())?,
            InitialValue::Bytes(bytes) => bytes,
            InitialValue::Unknown => return None,
        };
        let (head, tail) = out.split_at_mut(stated.len().min(out.len()));
        head.copy_from_slice(&stated[..head.len()]);
        tail.fill(0);
        Some(())
    }
}

/// Where a variable's first value comes from. Addresses in it, which only a loader knows, read as stored.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum InitialValue {
    /// These bytes of the image.
    InImage(Range<usize>),
    /// These bytes, then zeros up to the variable's size.
    Bytes(Vec<u8>),
    /// The image does not say.
    Unknown,
}
