// SPDX-License-Identifier: GPL-2.0-only
// The main thread and a worker take turns, and each wakes the other.
"use strict";
const { Worker, isMainThread, workerData } = require("worker_threads");

const turn = isMainThread ? new Int32Array(new SharedArrayBuffer(8)) : workerData;

function awaitAnswer() { Atomics.wait(turn, 0, 1); }
function awaitQuestion() { Atomics.wait(turn, 0, 0); }
function ask() { Atomics.store(turn, 0, 1); Atomics.notify(turn, 0); }
function answer() { Atomics.store(turn, 0, 0); Atomics.notify(turn, 0); }
function pause() { Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 3); }

if (isMainThread) {
  new Worker(__filename, { workerData: turn });
  Atomics.wait(turn, 1, 0);
} else {
  Atomics.store(turn, 1, 1);
  Atomics.notify(turn, 1);
}
for (let i = 0; i < 50; i++) {
  if (isMainThread) { ask(); awaitAnswer(); } else { awaitQuestion(); pause(); answer(); }
}
