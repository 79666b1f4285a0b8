// SPDX-License-Identifier: GPL-2.0-only
// Finds the labels that a search matches: any part of the name or module, whatever its case, or
// /a regular expression/. That runs in a worker, since only a worker can be stopped.
"use strict";

const REGEX_LIMIT_MS = 2000;

function matchInWorker({ data: { regex, names } }) {
  postMessage(Uint8Array.from(names, (name) => Number(regex.test(name))));
}

class Search {
  constructor(labels) {
    this.labels = labels;
    this.worker = null;
    this.timer = 0;
  }

  stop() {
    if (this.worker) this.worker.terminate();
    clearTimeout(this.timer);
    this.worker = null;
  }

  // Calls done(flags, problem) at once, and for a regular expression again when it has ended.
  run(text, done) {
    const pattern = /^\/(.+)\/(i?)$/.exec(text);
    const lower = text.toLowerCase();
    const holds = ({ name, module }) => Number(`${name}\n${module}`.toLowerCase().includes(lower));
    this.stop();
    if (!pattern) return done(text ? Uint8Array.from(this.labels, holds) : null, "");
    let regex;
    try {
      regex = new RegExp(pattern[1], pattern[2]);
    } catch {
      return done(null, "Not a regular expression");
    }
    done(null, "Searching\u2026");
    this.runRegex(regex, done);
  }

  runRegex(regex, done) {
    const finish = (flags, problem) => {
      this.stop();
      done(flags, problem);
    };
    this.script = this.script || URL.createObjectURL(new Blob([`onmessage = ${matchInWorker}`]));
    this.worker = new Worker(this.script);
    this.worker.onmessage = ({ data }) => finish(data, "");
    this.worker.onerror = () => finish(null, "The expression is too complex");
    this.worker.postMessage({ regex, names: this.labels.map(({ name }) => name) });
    this.timer = setTimeout(() => finish(null, "The expression is too slow"), REGEX_LIMIT_MS);
  }
}
