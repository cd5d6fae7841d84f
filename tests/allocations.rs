//! Planning and filling a sample allocate its key, and nothing else.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use shardlens::transform::{Grid, Normalize, RandomCrop, RandomHorizontalFlip, Standardize};
use shardlens::{Array, Content, Dataset, Loader, Shuffle, Storage, Writer, steps};

const SAMPLES: usize = 2048;

static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: the system's allocator does all the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(1, Relaxed);
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[test]
fn a_sample_allocates_only_its_key() {
    let folder = tempfile::tempdir().unwrap();
    let mut writer = Writer::create(folder.path(), &Storage::new()).unwrap();
    for number in 0..SAMPLES {
        let image = Content::Pixels(Array::new(&[8, 8, 3], &[number as u8; 192]).unwrap());
        let grid = Content::Array(Array::new(&[16, 4], &[number as f32; 64]).unwrap());
        let (fields, columns) = (
            [("image", image), ("grid", grid)],
            [("label", "only".into())],
        );
        writer.add(number.to_string(), fields, columns).unwrap();
    }
    writer.finish().unwrap();
    let dataset = Dataset::open(folder.path()).unwrap();
    let crop = RandomCrop::new(8, 8).padding([2; 4]);
    let loader = Loader::builder(&dataset.filter("label", "only").unwrap(), 512)
        .sampler(Shuffle::new())
        .transform_fields(
            &["image"],
            steps![
                crop,
                RandomHorizontalFlip::new(0.5),
                Normalize::new(&[0.5], &[0.5])
            ],
        )
        .transform_fields(
            &["grid"],
            steps![Grid::channel_first(), Standardize::default()],
        )
        .threads(2)
        .build()
        .unwrap();
    let before = ALLOCATIONS.load(Relaxed);
    let loaded: usize = loader.iter().map(|batch| batch.unwrap().keys.len()).sum();
    let allocations = ALLOCATIONS.load(Relaxed) - before;
    assert_eq!(loaded, SAMPLES);
    // Batches and their pieces have some of their own.
    assert!(
        (SAMPLES..3 * SAMPLES / 2).contains(&allocations),
        "{allocations}"
    );
}
