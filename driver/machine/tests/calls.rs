//! Passing arguments and results.

use terrace_core::prelude::*;
use terrace_machine::{Argument, Options, Outcome, Returned, Target, Transfers, run};

const PROGRAM: &str = r"
!view = memref<?x2xi8, strided<[?, ?], offset: ?>>

func.func @echo(%wide: i100, %view: !view) -> (i100, vector<2xi8>, !view) {
  %c1 = arith.constant 1 : index
  %byte = arith.trunci %wide : i100 to i8
  memref.store %byte, %view[%c1, %c1] : !view
  %pair = vector.broadcast %byte : i8 to vector<2xi8>
  return %wide, %pair, %view : i100, vector<2xi8>, !view
}

func.func @double(%data: memref<4xi8>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %true = arith.constant true
  %device = offload.map %data[%c0 to %c4] copy(%true) : memref<4xi8>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%x, %y, %z) in (%sx = %c4, %sy = %c1, %sz = %c1) {
    %old = memref.load %device[%x] : memref<4xi8>
    %new = arith.addi %old, %old : i8
    memref.store %new, %device[%x] : memref<4xi8>
    gpu.terminator
  }
  offload.unmap %device to %data[%c0 to %c4] copy(%true) : memref<4xi8>
  return
}
";

fn call(entry: &str, arguments: &mut [Argument], arguments_on_device: bool) -> Result<Outcome> {
    let mut registry = Registry::new();
    terrace_base::register(&mut registry);
    registry.add(&terrace_gpu::DIALECT).add(&terrace_offload::DIALECT);
    let mut ir = Ir::new(&registry);
    let module = ir.load("program", PROGRAM, Default::default())?;
    run(
        &ir,
        module,
        entry,
        arguments,
        Options {
            target: Target::Sim,
            arguments_in: if arguments_on_device {
                terrace_machine::Space::Device
            } else {
                terrace_machine::Space::Host
            },
            most_shared_bytes: 0,
        },
        &mut Vec::new(),
    )
}

fn transposed(data: &mut [u8]) -> Argument<'_> {
    Argument::Buffer { data, offset: 1, sizes: vec![2, 2], strides: vec![1, 3] }
}

#[test]
fn scalars_vectors_and_views_come_back() {
    let mut data = [0, 1, 2, 3, 4, 5];
    let outcome = call("echo", &mut [Argument::Scalar(u128::MAX), transposed(&mut data)], false).unwrap();
    let copy = Returned::Buffer { data: vec![1, 4, 2, 255], sizes: vec![2, 2] };
    assert_eq!(outcome.results, [Returned::Scalar((1 << 100) - 1), Returned::Vector(vec![255, 255]), copy]);
    assert_eq!(data, [0, 1, 2, 3, 4, 255]);
}

#[test]
fn only_host_arguments_are_transferred() {
    for (on_device, transfers) in [(false, Transfers { count: 1, bytes: 4 }), (true, Transfers::default())] {
        let mut data = [1, 2, 3, 4];
        let counters = call("double", &mut [Argument::dense(&mut data, &[4])], on_device).unwrap().counters;
        assert_eq!(data, [2, 4, 6, 8]);
        assert_eq!((counters.to_device, counters.to_host, counters.total().launches), (transfers, transfers, 1));
    }
}

#[test]
fn the_host_cannot_touch_device_arguments() {
    let error = call("echo", &mut [Argument::Scalar(0), transposed(&mut [0; 6])], true).unwrap_err();
    assert_eq!(error.message, "host access to device memory");
}

#[test]
fn arguments_must_fit_the_signature() {
    let message = |entry, arguments: &mut [Argument]| call(entry, arguments, false).unwrap_err().message.clone();
    assert_eq!(message("absent", &mut []), "there is no function @absent");
    assert_eq!(message("echo", &mut []), "@echo takes 2 arguments, not 0");
    assert_eq!(message("double", &mut [Argument::Scalar(0)]), "argument 0: it cannot be passed as memref<4xi8>");
    assert_eq!(
        message("double", &mut [Argument::dense(&mut [0; 3], &[3])]),
        "argument 0: a memref of sizes [3] does not have this type's shape"
    );
    assert_eq!(
        message("double", &mut [Argument::Buffer { data: &mut [0; 8], offset: 0, sizes: vec![4], strides: vec![2] }]),
        "argument 0: a memref with strides [2] and offset 0 does not have this type's layout"
    );
}
