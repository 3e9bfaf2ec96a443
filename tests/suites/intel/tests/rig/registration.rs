//! Registered memory, which the driver either maps or imports.

use crate::OLD_DRIVER;
use offload::{BoxLayout, Device, ErrorKind, Grid, HostBuffer, RawPointer, Result};
use offload_suite_intel::{gpu, gpus, image, isolated, load, rig};

const PAGE: usize = 4096;

#[test]
fn a_kernel_uses_mapped_memory_in_place() {
    isolated(&[], || {
        let gpu = gpu();
        let add = load(&gpu, &image("basic.spv"))?.kernel("add_optional")?;
        let mut data = gpu.register(vec![5_u32; 3000])?;
        unsafe {
            gpu.queue()?.launch(
                &add,
                Grid::cover(3000, 100),
                (&mut data, RawPointer(0), 2_u32),
            )?
        };
        assert_eq!(data.into_vec()?, [7; 3000]);
        Ok(())
    });
}

#[test]
fn imported_memory_serves_copies_and_is_kept_from_kernels() {
    isolated(OLD_DRIVER, || {
        let gpu = gpu();
        let (queue, count) = (
            gpu.queue()?,
            load(&gpu, &image("basic.spv"))?.kernel("count")?,
        );
        let mut data = gpu.register(vec![0_u32; 3])?;
        let error = unsafe { queue.launch(&count, Grid::cover(1, 1), (&mut data,)) }.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsupported, "{error}");
        queue.copy(&mut data, &queue.upload(&[1_u32, 2, 3])?)?;
        assert_eq!(data.into_vec()?, [1, 2, 3]);
        Ok(())
    });
}

#[test]
fn registered_ranges_may_share_a_page() {
    isolated(&[], || {
        let gpu = gpu();
        let queue = gpu.queue()?;
        let vectors: Vec<Vec<u32>> = (0..40).map(|value| vec![value; 5]).collect();
        let registered = vectors.into_iter().map(|data| Ok(gpu.register(data)?));
        let registered: Vec<_> = registered.collect::<Result<_>>()?;
        assert!(
            rig::calls("zelLoaderTranslateHandle") > 0,
            "no page was shared"
        );
        let mut copy = gpu.alloc::<u32>(5)?;
        for (value, buffer) in (0..).zip(registered) {
            queue.copy(&mut copy, &buffer)?;
            assert_eq!(queue.download(&copy)?, [value; 5]);
        }
        Ok(())
    });
}

fn add_two(gpu: &Device, data: &mut HostBuffer<u32>) -> Result<()> {
    let add = load(gpu, &image("basic.spv"))?.kernel("add_optional")?;
    let arguments = (data, RawPointer(0), 2_u32);
    unsafe { gpu.queue()?.launch(&add, Grid::cover(1, 1), arguments) }
}

#[test]
fn an_unregistered_vector_does_not_come_back_as_pinned_memory() {
    isolated(&[("ZE_RIG_XE2", "1")], || {
        let (gpu, len) = (gpu(), 1 << 20);
        let vector = gpu.register(vec![5_u32; len])?.into_vec()?;
        let mut pinned = gpu.alloc_pinned::<u32>(len)?;
        pinned.as_mut_slice()?[2000..len - 2000].fill(9);
        assert!(vector == vec![5; len]);
        Ok(())
    });
}

#[test]
fn a_driver_that_ends_its_mappings_maps_on_the_same_gpu() {
    isolated(&[("ZE_RIG_XE2", "1"), ("ZE_RIG_BUILD", "40100")], || {
        let gpu = gpu();
        let mut data = gpu.register(vec![5_u32])?;
        add_two(&gpu, &mut data)?;
        assert_eq!(data.into_vec()?, [7]);
        Ok(())
    });
}

#[test]
fn every_tile_of_a_card_uses_mapped_memory_in_place() {
    isolated(&[], || {
        let gpu = gpus().remove(1);
        let mut data = gpu.register(vec![5_u32])?;
        add_two(&gpu, &mut data)?;
        assert_eq!(data.into_vec()?, [7]);
        Ok(())
    });
}

#[test]
fn two_cards_copy_registered_vectors_that_share_pages() {
    isolated(&[("ZE_RIG_SEPARATE_CARDS", "1")], || {
        let gpus = gpus();
        let vectors = Vec::from_iter((0..20).map(|value| vec![value; 5]));
        let owners = || gpus.iter().cycle();
        let registered = owners()
            .zip(vectors)
            .map(|(gpu, data)| Ok(gpu.register(data)?));
        let mut registered: Vec<HostBuffer<u32>> = registered.collect::<Result<_>>()?;
        for ((value, gpu), buffer) in (0..).zip(owners()).zip(&registered) {
            let (queue, mut copy) = (gpu.queue()?, gpu.alloc::<u32>(5)?);
            queue.copy(&mut copy, buffer)?;
            assert_eq!(queue.download(&copy)?, [value; 5]);
        }
        let error = add_two(&gpus[1], &mut registered[1]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsupported, "{error}");
        Ok(())
    });
}

/// Two vectors of which the second begins in the page where the first ends, and is longer than a page.
fn neighbours() -> [Vec<u8>; 2] {
    let mut vectors = Vec::from_iter((0..50).map(|_| vec![0_u8; 6000]));
    vectors.sort_by_key(|vector| vector.as_ptr());
    let page = |byte: &u8| (&raw const *byte).addr() / PAGE;
    let shares = |pair: &[Vec<u8>]| page(&pair[0][5999]) == page(&pair[1][0]);
    let index = vectors.windows(2).position(shares).unwrap();
    [vectors.remove(index), vectors.remove(index)]
}

#[test]
fn a_vector_that_lies_partly_in_another_ones_pages_is_copied_whole() {
    isolated(&[], || {
        let (gpu, data) = (gpu(), Vec::from_iter((0..6000).map(|i| (i % 251) as u8)));
        let queue = gpu.queue()?;
        let source = queue.upload(&data)?;
        // Each of the two is registered first, and so mapped, once.
        for first in [0, 1] {
            let mut vectors = neighbours();
            vectors.swap(0, first);
            let [mapped, imported] = vectors.map(|vector| gpu.register(vector));
            let (mapped, mut imported) = (mapped?, imported?);
            queue.copy(&mut imported, &source)?;
            assert!(imported.as_slice()? == data);

            let edge = |x: usize| BoxLayout::new([1000, 6]).part([x, 0], [999, 6]);
            queue.copy_box(&mut imported, edge(0)?, &source, edge(1)?)?;
            let rows = imported.as_slice()?.chunks(1000).zip(data.chunks(1000));
            assert!(rows.into_iter().all(|(new, old)| new[..999] == old[1..]));
            assert!(mapped.into_vec()? == [0; 6000]);
            imported.into_vec()?;
        }
        Ok(())
    });
}

#[test]
fn a_range_with_offsets_over_32_bits_is_not_imported() {
    isolated(OLD_DRIVER, || {
        // No page of the vector is ever touched.
        let refused = gpu().register(vec![0_u8; (4 << 30) + 1]).map(drop);
        let error = offload::Error::from(refused.unwrap_err());
        assert_eq!(error.kind(), ErrorKind::Unsupported, "{error}");
        Ok(())
    });
}
