// SPDX-License-Identifier: GPL-2.0-only
// Calls C++ through V8's API, and has a function deoptimised again and again.
// It needs --allow-natives-syntax. The argument is the CPU time for each, in milliseconds.
"use strict";
const fs = require("fs");

function reads() {
  return fs.readFileSync(__filename, "utf8").length;
}

function deoptimises(x) {
  return x + 1;
}

// Each round has a new function, since V8 does not make the same wrong assumption twice.
function optimiseAndDeoptimise(round) {
  const made = eval(`(${deoptimises}) // ${round}`);
  %PrepareFunctionForOptimization(made);
  made(1);
  %OptimizeFunctionOnNextCall(made);
  made(1);
  made("text");
}

function exits(work, milliseconds) {
  const start = process.cpuUsage();
  for (let used = start, round = 0; round == 0 || used.user + used.system < milliseconds * 1000;
       used = process.cpuUsage(start))
    work(round++);
}

exits(reads, Number(process.argv[2]));
exits(optimiseAndDeoptimise, Number(process.argv[2]));
