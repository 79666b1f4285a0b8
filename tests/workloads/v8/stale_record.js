// SPDX-License-Identifier: GPL-2.0-only
// A WebAssembly function whose frame holds a stale frame record. outer() calls small() and then
// large(), which get the same frame pointer. The record of small()'s callee stays in the spill slots
// that large() never writes. Run it with --liftoff-only.
"use strict";

const withSize = (bytes) => [bytes.length, ...bytes];
const vector = (items) => [items.length, ...items.flat()];
const string = (name) => withSize([...Buffer.from(name)]);
const repeat = (count, bytes) => Array(count).fill(bytes).flat();

const [CALL, DROP, END, CONST, SUB] = [0x10, 0x1a, 0x0b, 0x41, 0x6b];
const PARAMETER = [0x20, 0];
const functions = {
  outer: [...PARAMETER, CALL, 1, ...PARAMETER, CALL, 2],
  small: [CONST, 1, CALL, 3],
  // Constants take spill slots, but are not stored in them. The difference is stored below them.
  large: [...repeat(20, [CONST, 0]), ...PARAMETER, CONST, 1, SUB, ...PARAMETER, CALL, 3,
    ...repeat(21, [DROP])],
  // Counts its parameter down to zero.
  spin: [0x03, 0x40, ...PARAMETER, CONST, 1, SUB, 0x22, 0, 0x0d, 0, END],
};
const names = Object.keys(functions);
const binary = new Uint8Array([
  0, ...Buffer.from("asm"), 1, 0, 0, 0,
  1, ...withSize(vector([[0x60, 1, 0x7f, 0]])),
  3, ...withSize(vector(names.map(() => [0]))),
  7, ...withSize(vector([[...string("outer"), 0, 0]])),
  10, ...withSize(vector(names.map((name) => withSize([0, ...functions[name], END])))),
  0, ...withSize([...string("name"),
    1, ...withSize(vector(names.map((name, index) => [index, ...string(name)])))]),
]);

const { outer } = new WebAssembly.Instance(new WebAssembly.Module(binary)).exports;
for (const end = Date.now() + 300; Date.now() < end;) outer(1000000);
