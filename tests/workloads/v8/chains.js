// SPDX-License-Identifier: GPL-2.0-only
// Two call chains that alternate within microseconds, on three threads. Each function does all its
// work on one line. The argument is the CPU time to use, in milliseconds.
"use strict";
const { Worker, isMainThread } = require("worker_threads");

function leafA(n) {
  let s = 0; for (let i = 0; i < n; i++) s = (s + i % 7) | 0; return s;
}

function leafB(n) {
  let s = 0; for (let i = 0; i < n; i++) s = (s ^ i % 11) | 0; return s;
}

function middleA(n) {
  return leafA(n) + 1;
}

function middleB(n) {
  return leafB(n) + 2;
}

function alternate(rounds) {
  let sum = 0;
  while (rounds--) {
    sum ^= middleA(500);
    sum ^= middleB(500);
  }
  return sum;
}

function run(milliseconds) {
  const start = process.cpuUsage();
  while (process.cpuUsage(start).user < milliseconds * 1000) alternate(200);
}

const argv = process.argv.slice(2);
if (isMainThread) for (let i = 0; i < 2; i++) new Worker(__filename, { argv });
run(Number(argv[0]));
