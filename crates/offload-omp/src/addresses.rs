//! The memory that a program has allocated or locked through us.

use offload_engine::AddressMap;

pub static ADDRESSES: AddressMap<()> = AddressMap::new();
