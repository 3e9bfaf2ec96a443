//! What a compiler makes, and its form in the cache.

/// Compiled code.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Output {
    pub(crate) code: Vec<u8>,
    /// For each kernel that the compiler has renamed, its name in the image and its symbol in the code.
    pub(crate) kernels: Vec<(String, String)>,
    /// The same for variables.
    pub(crate) variables: Vec<(String, String)>,
}

/// Adds `field` to `bytes`, behind its length.
pub(super) fn put(bytes: &mut Vec<u8>, field: &[u8]) {
    bytes.extend((field.len() as u64).to_le_bytes());
    bytes.extend(field);
}

/// Removes from the start of `bytes` what [`put`] has added.
pub(super) fn take<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = u64::from_le_bytes(bytes.split_off(..8)?.try_into().ok()?);
    bytes.split_off(..usize::try_from(length).ok()?)
}

impl Output {
    /// Code whose symbols are the image's own names.
    pub(super) fn of_code(code: Vec<u8>) -> Self {
        Self {
            code,
            ..Self::default()
        }
    }

    pub(super) fn encode(&self) -> Vec<u8> {
        let mut bytes: Vec<u8> = Vec::new();
        for names in [&self.kernels, &self.variables] {
            let mut list: Vec<u8> = Vec::new();
            for (name, symbol) in names {
                put(&mut list, name.as_bytes());
                put(&mut list, symbol.as_bytes());
            }
            put(&mut bytes, &list);
        }
        put(&mut bytes, &self.code);
        bytes
    }

    pub(super) fn decode(mut bytes: &[u8]) -> Option<Self> {
        let names = |mut list: &[u8]| {
            let text = |list: &mut &[u8]| Some(str::from_utf8(take(list)?).ok()?.to_owned());
            let mut names: Vec<(String, String)> = Vec::new();
            while !list.is_empty() {
                names.push((text(&mut list)?, text(&mut list)?));
            }
            Some(names)
        };
        Some(Self {
            kernels: names(take(&mut bytes)?)?,
            variables: names(take(&mut bytes)?)?,
            code: take(&mut bytes)?.into(),
        })
    }
}
