// SPDX-License-Identifier: GPL-2.0-only
// One stack that has every kind of function in it.
import vm from "vm";

function spin() {
  const start = process.cpuUsage();
  while (process.cpuUsage(start).user < 150000) /(a+)+b/.test("aaaaaaaaaaaaaaaa");
}

const variables = Array.from({ length: 100 }, (_, i) => `v${i}`);
const withManyVariables = vm.runInThisContext(
  `\r\n\r\u2028(function withManyVariables(next) { let ${variables}; (() => [${variables}]); next(); })`,
  { filename: "/made/größe.js", lineOffset: 10 });
const longName = (0, eval)(`(function ${"x".repeat(1 << 20)}(next) { next(); })`);
const exported = {};

exported.inferred = function () { withManyVariables(() => longName(spin)); };

class Shape {
  constructor() { this.area; }
  get area() { return [0].map(function 面積𝑥() { exported.inferred(); }); }
}

function* generator() { yield new Shape(); }

async function resumed() {
  await null;
  generator().next();
}

resumed();
