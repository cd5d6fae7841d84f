//! Closures as steps, and batches that are made from requests.

use shardlens::transform::{Call, Failure, Function, RandomCrop, Step, ToTensor};
use shardlens::{
    Array, Batch, Content, Dataset, Error, Item, Loader, Shuffle, Storage, Writer, steps,
};

fn dataset(folder: &tempfile::TempDir) -> Dataset {
    let mut writer = Writer::create(folder.path(), &Storage::new()).unwrap();
    for number in 0..20u8 {
        let pixels = Vec::from_iter((0..8 * 8 * 3).map(|at: u8| at.wrapping_mul(number)));
        let image = Content::Pixels(Array::new(&[8, 8, 3], &pixels).unwrap());
        writer
            .add(
                number.to_string(),
                [("image", image)],
                [("label", "only".into())],
            )
            .unwrap();
    }
    writer.finish().unwrap();
    Dataset::open(folder.path()).unwrap()
}

fn loader(dataset: &Dataset, steps: Vec<Step>, threads: usize) -> Loader {
    let builder = Loader::builder(dataset, 6).sampler(Shuffle::new());
    builder.transform(steps).threads(threads).build().unwrap()
}

fn pixels(batch: shardlens::Result<Batch>) -> Vec<u8> {
    batch.unwrap().array("image").unwrap().bytes().into()
}

fn scramble(mut item: Item, call: Call) -> Result<Item, Failure> {
    if let Item::Image(image) = &mut item {
        image
            .bytes_mut()
            .iter_mut()
            .for_each(|level| *level ^= call.seed as u8);
    }
    Ok(item)
}

#[test]
fn a_closure_gives_the_same_batches_on_any_threads_and_moves_no_other_step() {
    let folder = tempfile::tempdir().unwrap();
    let (dataset, crop) = (dataset(&folder), || RandomCrop::new(5, 5));
    let epoch =
        |steps, threads| Vec::from_iter(loader(&dataset, steps, threads).iter().map(pixels));
    let scrambled = epoch(steps![scramble, crop()], 1);
    assert_eq!(scrambled, epoch(steps![crop(), scramble], 3));
    assert_ne!(scrambled, epoch(steps![crop()], 1));
    let same = |item: Item, _: Call| Ok(item);
    assert_eq!(
        epoch(steps![same, crop(), ToTensor], 2),
        epoch(steps![crop(), ToTensor], 2)
    );
}

#[test]
fn a_failure_or_a_panic_is_an_error_of_its_batch() {
    let folder = tempfile::tempdir().unwrap();
    let dataset = dataset(&folder);
    let first = |step: Function| {
        let loader = Loader::builder(&dataset, 6).transform(steps![step]).build();
        loader.unwrap().iter().next().unwrap().unwrap_err()
    };
    let error = first(Function::new("picky", |_, _| Err("too dark".into())));
    assert!(matches!(error, Error::Function { .. }));
    assert_eq!(
        error.to_string(),
        r#"sample "0", field "image": the step picky failed: too dark"#
    );
    let error = first(Function::new("rash", |_, _| panic!("out of luck"))).to_string();
    assert!(
        error.contains("rash") && error.contains("out of luck") && !error.contains("report"),
        "{error}"
    );
}

#[test]
fn requests_give_the_batches_and_the_states_of_a_pass() {
    let folder = tempfile::tempdir().unwrap();
    let dataset = dataset(&folder);
    let [plain, counting, elsewhere] = [(); 3].map(|()| loader(&dataset, steps![scramble], 1));
    for _ in 0..2 {
        let mut pass = counting.iter();
        for batch in &plain {
            let sent = serde_json::to_string(&pass.request(0).unwrap()).unwrap();
            let request = serde_json::from_str(&sent).unwrap();
            assert_eq!(pixels(elsewhere.load(&request)), pixels(batch));
            assert!(pass.confirm().unwrap());
            assert_eq!(counting.state(), plain.state());
        }
        assert!(!pass.confirm().unwrap());
        assert_eq!(counting.state(), plain.state());
    }
}
