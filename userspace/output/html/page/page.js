// SPDX-License-Identifier: GPL-2.0-only
// The page of one profile: which of its stacks are drawn, and the header that describes them.
"use strict";

const TIMES = ["cpu", "blocked", "wall", "runnable"];
const UNIT_HEADINGS = { samples: "Samples", hits: "Hits", period: "Period", us: "Time" };
const TIME_WORDS = { blocked: "blocked", wall: "of wall time", runnable: "waiting for a CPU" };

class Page extends Viewer {
  constructor(data) {
    const profile = new Profile(data);
    // With no samples, the scheduler's time is the best that there is to show.
    const fallsBack = data.time === "cpu" && data.times.cpu.note && !data.times.wall.note;
    const defaults = {
      time: fallsBack ? "wall" : data.time,
      wakers: data.wakers ? "1" : "",
      threads: "",
      from: "",
      to: "",
      sort: "self",
    };
    super(profile.tree, defaults, ["time", "wakers", "threads", "from", "to"]);
    this.data = data;
    this.profile = profile;
    this.fallsBack = fallsBack;
    this.processes = profile.processes();
    this.timeline = profile.timeline ? new Timeline(byId("tracks"), profile, this) : null;
    byId("timeline").hidden = !this.timeline;
    showTitle(data.title);
    showWarnings(data.health);
    this.listen();
    this.start();
  }

  listen() {
    const onChange = (id, action) => byId(id).addEventListener("change", ({ target }) => action(target));
    onChange("time", ({ value }) => this.go({ time: value }));
    onChange("thread", ({ value }) => this.chooseThreads(value));
    onChange("wakers", ({ checked }) => this.go({ wakers: checked ? "1" : "" }));
    for (const id of ["from", "to"]) onChange(id, ({ value }) => this.go({ [id]: value }));
    byId("whole").addEventListener("click", () => this.chooseRange(null));
  }

  keys() {
    const times = TIMES.map((time, index) => [index + 1, () => this.go({ time })]);
    return { ...super.keys(), ...Object.fromEntries(times) };
  }

  readTheme() {
    super.readTheme();
    if (this.timeline) this.timeline.draw();
  }

  chooseThreads(threads) {
    this.go({ threads });
  }

  chooseRange(range) {
    const [from, to] = range ? range.map((edge) => String(this.timeline.secondsAt(edge))) : ["", ""];
    this.go({ from, to });
  }

  get time() {
    return TIMES.includes(this.view.time) ? this.view.time : "cpu";
  }

  get unit() {
    return this.time === "cpu" ? this.data.times.cpu.unit : "us";
  }

  // The range of buckets that the view names, or null for all.
  get range() {
    const [from, to] = [parseFloat(this.view.from), parseFloat(this.view.to)];
    if (!this.timeline || (isNaN(from) && isNaN(to))) return null;
    return [this.timeline.boundaryAt(from || 0), this.timeline.boundaryAt(isNaN(to) ? Infinity : to)];
  }

  get showsWakers() {
    return Boolean(this.view.wakers) && this.canShowWakers;
  }

  get canShowWakers() {
    return this.profile.hasWakers && ["blocked", "wall"].includes(this.time);
  }

  sum() {
    const groups = this.processes.flatMap((process) => [process, ...process.threads]);
    this.group = groups.find(({ key }) => key === this.view.threads);
    this.wanted = new Uint8Array(this.profile.threads.length).fill(this.group ? 0 : 1);
    for (const index of this.group ? this.group.members : []) this.wanted[index] = 1;
    this.stacks = this.profile.select(this.time, this.range, this.wanted);
    // A waker's frames are drawn, but the time is not theirs, so the table leaves them out.
    const { items, leaves, weights } = this.stacks;
    this.functions = this.tree
      .sumLabels(items, leaves, weights, this.profile.selfNode)
      .filter(({ label, total }) => total && isFunction(label));
  }

  stacksToDraw() {
    return this.showsWakers ? { ...this.stacks, leaves: this.profile.wakerLeaf } : this.stacks;
  }

  renderPage(changed) {
    const summed = changed(...this.summed);
    /** @type {HTMLInputElement} */ (document.querySelector(`#time [value=${this.time}]`)).checked = true;
    inputById("wakers").checked = Boolean(this.view.wakers);
    if (summed) {
      byId("wakers-label").hidden = !this.canShowWakers;
      byId("unit").textContent = UNIT_HEADINGS[this.unit] || "Value";
      this.showThreads();
      this.showHeader();
      this.showNote();
    }
    byId("thread")["value"] = this.group ? this.group.key : "";
    if (this.timeline) this.showRange();
    if (summed || changed("focus")) showFunctionPanel(this);
  }

  // Both the list and the tracks go by the kind of time that is drawn.
  showThreads() {
    const weightOf = ({ members }) => sumOf(members, this.stacks.byThread);
    const heaviestFirst = (groups) => [...groups].sort((a, b) => weightOf(b) - weightOf(a));
    const options = [new Option("All threads", "")];
    for (const process of heaviestFirst(this.processes)) {
      const several = process.threads.length > 1;
      const add = (group, text) => {
        options.push(new Option(`${text}: ${figure(weightOf(group), this.unit)}`, group.key));
      };
      if (several) add(process, `${process.text}, all threads`);
      for (const thread of heaviestFirst(process.threads)) {
        add(thread, (several ? "\u2003" : "") + thread.text);
      }
    }
    byId("thread").replaceChildren();
    for (const option of options) byId("thread").append(option);
    if (!this.timeline) return;
    const threads = this.processes.flatMap((process) => process.threads);
    const tracks = heaviestFirst(threads.filter(({ members }) => this.wanted[members[0]]));
    this.timeline.show(this.profile.overTime(this.time, this.wanted), this.unit, tracks, this.range);
  }

  showRange() {
    const { range } = this;
    (range || [0, this.timeline.buckets]).forEach((edge, at) => {
      inputById(at ? "to" : "from").value = String(this.timeline.secondsAt(edge));
    });
    inputById("whole").disabled = !range;
  }

  describeDrawn() {
    const { data, range, stacks } = this;
    const event = data.event ? ` of ${data.event}` : "";
    if (this.time !== "cpu") return `${duration(stacks.total)} ${TIME_WORDS[this.time]}`;
    const part = range || this.group ? `${count(stacks.total)} of ` : "";
    return `${part}${figureWithUnit(data.total, this.unit)}${event}`;
  }

  showHeader() {
    const { data, range, stacks } = this;
    const others = data.events.filter(({ name, samples }) => name !== data.event && samples);
    const counts = [
      this.describeDrawn(),
      this.group && this.group.text,
      range
        ? `${range.map((edge) => this.timeline.secondsAt(edge)).join(" to ")} s`
        : data.end_ns > data.start_ns && duration((data.end_ns - data.start_ns) / 1e3),
      `${count(data.samples.lost)} lost${range || this.group ? " in the whole trace" : ""}`,
      data.samples.idle && `${count(data.samples.idle)} more on idle CPUs`,
      data.filters && `exported with ${data.filters}`,
      ...others.map(({ name, samples }) => `also in the trace: ${count(samples)} of ${name}`),
    ];
    byId("counts").textContent = printable(counts.filter(Boolean).join(" \u00b7 "));

    const { verdicts, gaps } = this.profile.verdicts(stacks);
    const present = verdicts.filter(({ weight }) => weight);
    byId("verdict-bar").replaceChildren();
    for (const { name, weight } of present) {
      byId("verdict-bar").appendChild(element("div", name)).style.flex = weight / stacks.total;
    }
    const shares = present.map(({ name, weight }) => `${percent(weight, stacks.total)} ${name}`);
    const withGap = gaps ? `; ${percent(gaps, stacks.total)} with a gap` : "";
    byId("verdicts").textContent = shares.length ? `Stacks: ${shares.join(", ")}${withGap}` : "";
  }

  showNote() {
    const { times } = this.data;
    let note = "";
    if (!this.stacks.total) {
      const where = this.range ? "this range" : this.group ? "these threads" : "the trace";
      note = (times[this.time] || times.wall).note || `there is no time of this kind in ${where}`;
    } else if (this.fallsBack && this.time === "wall") {
      note = `${times.cpu.note}. This is wall time`;
    }
    byId("note").hidden = !note;
    byId("note").textContent = `${note}.`;
  }

  // The time of a wait belongs to the stack that waited, so matches in wakers are counted apart.
  describeMatches() {
    const { items, total } = this.stacks;
    const own = this.describeShare(this.stacks);
    const drawn = this.showsWakers ? this.matches.weightIn(this.graph, items) : 0;
    const extra = drawn && drawn - this.matches.weightIn(this.stacks, items);
    const woken =
      extra > total * 1e-12 ? `${percent(extra, total)} ${own ? "more " : ""}woken by a match` : "";
    return [own, woken].filter(Boolean).join("; ") || "No match";
  }

  amount(weight) {
    return `${figureWithUnit(weight, this.unit)} (${percent(weight, this.stacks.total)})`;
  }

  amountsOf(box) {
    const own = box.end - box.childrenEnd;
    const showsOwn = own > box.total * 1e-9 && box.parent && !this.view.invert && !box.ofWaker;
    return this.amount(box.total) + (showsOwn ? `, self ${this.amount(own)}` : "");
  }

  colorOf(box) {
    return this.flame.colorByCode(box);
  }

  sortedRows() {
    const [first, second] = this.view.sort === "total" ? ["total", "self"] : ["self", "total"];
    return this.functions.sort((a, b) => b[first] - a[first] || b[second] - a[second]);
  }

  tableRow({ label, self, total }) {
    return element(
      "tr",
      "",
      shareCell(self, this.stacks.total),
      shareCell(total, this.stacks.total),
      element("td", "number amount", figure(self, this.unit)),
      element("td", "", this.nameButton(label)),
      element("td", "module", label.module)
    );
  }

  describeRest(rows) {
    const weight = rows.reduce((sum, row) => sum + row.self, 0);
    return `(${count(rows.length)} more, ${percent(weight, this.stacks.total)})`;
  }
}

window["page"] = new Page(JSON.parse(byId("profile").textContent));
