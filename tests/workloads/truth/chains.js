// SPDX-License-Identifier: GPL-2.0-only
// Two call chains that alternate; one passes through WebAssembly and back. The argument is the time
// to run for, in milliseconds.
"use strict";

const sized = (bytes) => [bytes.length, ...bytes];
const list = (...items) => [items.length, ...items.flat()];
const text = (name) => sized([...Buffer.from(name)]);
const section = (id, bytes) => [id, ...sized(bytes)];

// Function 0 is imported. wasmOuter(n) calls wasmLeaf(n), which counts n down, and then function 0.
const wasmOuter = [0, 0x20, 0, 0x10, 2, 0x20, 0, 0x10, 0, 0x0b];
const wasmLeaf = [0, 0x03, 0x40, 0x20, 0, 0x41, 1, 0x6b, 0x22, 0, 0x0d, 0, 0x0b, 0x0b];
const binary = new Uint8Array([
  0, 0x61, 0x73, 0x6d, 1, 0, 0, 0,
  ...section(1, list([0x60, 1, 0x7f, 0])),
  ...section(2, list([...text("js"), ...text("leafB"), 0, 0])),
  ...section(3, list([0], [0])),
  ...section(7, list([...text("run"), 0, 1])),
  ...section(10, list(sized(wasmOuter), sized(wasmLeaf))),
  ...section(0, [...text("name"),
    ...section(1, list([1, ...text("wasmOuter")], [2, ...text("wasmLeaf")]))]),
]);

let sum = 0;

function leafA() {
  for (let i = 0; i < 20000; i++) sum = (sum + i % 7) | 0;
}

function leafB() {
  for (let i = 0; i < 20000; i++) sum = (sum ^ i % 11) | 0;
}

function outerA() {
  leafA();
}

function outerB(run) {
  run(100000);
}

function chains(milliseconds) {
  const { run } = new WebAssembly.Instance(new WebAssembly.Module(binary), { js: { leafB } }).exports;

  for (const end = Date.now() + milliseconds; Date.now() < end;) {
    outerA();
    outerB(run);
  }
}

chains(Number(process.argv[2]));
