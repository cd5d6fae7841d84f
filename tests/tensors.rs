//! Batches as `tch` tensors. The tests that need a GPU are ignored; `make gpu-check` runs them.

#![cfg(feature = "tch")]

mod pictures;

use std::time::Instant;

use shardlens::torch::TensorBatch;
use shardlens::transform::{Normalize, RandomHorizontalFlip, RandomResizedCrop};
use shardlens::{Collate, DType, Dataset, Error, Loader, LoaderBuilder, Shuffle, steps};
use tch::{Device, Kind, Tensor};

const MEAN: [f32; 3] = [0.485, 0.456, 0.406];
const STD: [f32; 3] = [0.229, 0.224, 0.225];
const DTYPES: [Option<DType>; 4] = [None, Some(DType::F32), Some(DType::F16), Some(DType::BF16)];

fn training(
    dataset: &Dataset,
    batch_size: usize,
    side: usize,
    dtype: Option<DType>,
) -> LoaderBuilder {
    let mut steps = steps![
        RandomResizedCrop::new(side, side),
        RandomHorizontalFlip::new(0.5)
    ];
    steps.extend(dtype.map(|dtype| Normalize::new(&MEAN, &STD).dtype(dtype).into()));
    Loader::builder(dataset, batch_size)
        .sampler(Shuffle::new())
        .transform(steps)
}

fn epoch(builder: LoaderBuilder, device: Device) -> Vec<TensorBatch> {
    builder
        .build_on(device)
        .unwrap()
        .iter()
        .map(Result::unwrap)
        .collect()
}

fn assert_same(found: &[TensorBatch], expected: &[TensorBatch]) {
    assert_eq!(found.len(), expected.len());
    for (found, expected) in found.iter().zip(expected) {
        assert_eq!(found.keys, expected.keys);
        for (name, expected) in &expected.tensors {
            let found = found.tensor(name).unwrap();
            assert_eq!(
                (found.kind(), found.stride()),
                (expected.kind(), expected.stride())
            );
            assert!(found.to(Device::Cpu).equal(expected), "{name}");
        }
    }
}

#[test]
fn tensors_hold_the_samples_in_either_memory_format() {
    let packed = pictures::pack(&[30, 70, 20], u64::MAX);
    let dataset = Dataset::open(&packed.path).unwrap();
    for channels_last in [false, true] {
        let builder = Loader::builder(&dataset, 3).collate("image", Collate::List);
        let batch = &epoch(builder.channels_last(channels_last), Device::Cpu)[0];
        assert_eq!(
            Vec::<i64>::try_from(batch.tensor("label").unwrap()).unwrap(),
            [0, 0, 1]
        );
        for index in 0..3 {
            let item = dataset.item(index, "image").unwrap().unwrap();
            let (pixels, side) = (item.as_array().unwrap(), [30, 20, 70][index as usize]);
            let expected = Tensor::from_slice(pixels.bytes())
                .view([side, side, 3])
                .permute([2, 0, 1]);
            assert!(batch.lists["image"][index as usize].equal(&expected));
        }
    }
}

#[test]
fn normalising_with_torch_equals_normalising_in_the_last_write() {
    let packed = pictures::pack(&[90; 10], u64::MAX);
    let dataset = Dataset::open(&packed.path).unwrap();
    for (dtype, channels_last) in DTYPES
        .into_iter()
        .flat_map(|dtype| [(dtype, false), (dtype, true)])
    {
        let builder = training(&dataset, 4, 32, dtype).channels_last(channels_last);
        let loader = builder.clone().defer_normalize(true).build().unwrap();
        let deferred = loader.iter().map(|batch| {
            let batch = batch.unwrap();
            assert_eq!(batch.array("image").unwrap().dtype(), DType::U8);
            batch.into_tensors(Device::Cpu).unwrap()
        });
        assert_same(&Vec::from_iter(deferred), &epoch(builder, Device::Cpu));
    }
}

#[test]
fn one_mean_or_deviation_serves_every_channel_when_normalising_is_deferred() {
    let packed = pictures::pack(&[20; 3], u64::MAX);
    let dataset = Dataset::open(&packed.path).unwrap();
    for (mean, std) in [(&MEAN[..], &STD[..1]), (&MEAN[..1], &STD[..])] {
        let builder = Loader::builder(&dataset, 3).transform(steps![Normalize::new(mean, std)]);
        let loader = builder.clone().defer_normalize(true).build().unwrap();
        let deferred = loader.iter().next().unwrap().unwrap();
        assert!(deferred.array("image").unwrap().deferred().is_some());
        let found = deferred.into_tensors(Device::Cpu).unwrap();
        assert_same(&[found], &epoch(builder, Device::Cpu));
    }
}

#[test]
fn a_missing_gpu_is_an_error() {
    let packed = pictures::pack(&[8], u64::MAX);
    let builder = Loader::builder(&Dataset::open(&packed.path).unwrap(), 1);
    let absent = Device::Cuda(tch::Cuda::device_count() as usize);
    assert!(matches!(builder.build_on(absent), Err(Error::Device(_))));
}

#[test]
#[cfg(target_os = "linux")]
fn libtorch_cuda_is_loaded_wherever_torch_has_it() {
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let cpu = maps
        .split_whitespace()
        .find(|path| path.ends_with("/libtorch_cpu.so"))
        .unwrap();
    let cuda = cpu.replace("libtorch_cpu", "libtorch_cuda");
    assert_eq!(maps.contains(&cuda), std::path::Path::new(&cuda).exists());
}

#[test]
#[ignore = "needs a GPU"]
fn cuda_batches_equal_cpu_batches_while_the_gpu_is_busy() {
    let packed = pictures::pack(&[200; 256], u64::MAX);
    let (dataset, gpu) = (Dataset::open(&packed.path).unwrap(), Device::Cuda(0));
    let matrix = Tensor::ones([8192, 8192], (Kind::Float, gpu));
    for (dtype, channels_last) in DTYPES
        .into_iter()
        .flat_map(|dtype| [(dtype, false), (dtype, true)])
    {
        let builder = training(&dataset, 16, 128, dtype).channels_last(channels_last);
        let loader = builder.clone().build_on(gpu).unwrap();
        // The products queue up before each copy, so that copies run long after they are asked for.
        let batches = loader
            .iter()
            .map(Result::unwrap)
            .inspect(|_| drop(matrix.matmul(&matrix)));
        let batches = Vec::from_iter(batches);
        assert!(
            batches
                .iter()
                .all(|batch| batch.tensors["image"].device() == gpu)
        );
        assert_same(&batches, &epoch(builder, Device::Cpu));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn every_sample_reaches_the_gpu_and_the_rate_is_printed() {
    let packed = pictures::pack(&[400; 1024], u64::MAX);
    let dataset = Dataset::open(&packed.path).unwrap();
    let loader = training(&dataset, 128, 224, Some(DType::F16))
        .build_on(Device::Cuda(0))
        .unwrap();
    let pass = || {
        loader
            .iter()
            .map(|batch| batch.unwrap().tensors["image"].size()[0])
            .sum::<i64>()
    };
    pass();
    let start = Instant::now();
    let images: i64 = (0..8).map(|_| pass()).sum();
    tch::Cuda::synchronize(0);
    println!(
        "tch: {:.0} made-up images/s to the GPU",
        images as f64 / start.elapsed().as_secs_f64()
    );
    assert_eq!(images, 8 * 1024);
}
