// SPDX-License-Identifier: GPL-2.0-only
// Makes a pair of functions, runs it and drops it, for the given CPU time in milliseconds. After
// every Nth pair it collects the whole heap, so the next pair takes the same addresses. Each line of
// the output has the number of a pair and the times between which it existed.
"use strict";
const vm = require("vm");

const [milliseconds, collectEvery] = process.argv.slice(2).map(Number);
const now = () => Number(process.hrtime.bigint()) / 1e9;

function make(n) {
  const source = `(function () {
    function inner_${n}(count) { let s; while (count--) s = [count, s && s[0]]; return s; }
    return function outer_${n}(count) { return inner_${n}(count)[0]; };
  })()`;
  return n % 4 < 2 ? (0, eval)(source) : vm.runInThisContext(source, { filename: "made.js" });
}

function churn() {
  const start = process.cpuUsage(), lines = [];

  for (let n = 1000; process.cpuUsage(start).user < milliseconds * 1000; n++) {
    const born = now();
    make(n)(n % 8 ? 30000 : 1500000);
    lines.push(`${n} ${born} ${now()}`);
    if (n % collectEvery === 0) gc();
  }
  console.log(lines.join("\n"));
}

churn();
