// SPDX-License-Identifier: GPL-2.0-only
// The timeline: the drawn kind of time above a track for each thread. A drag chooses a range.
"use strict";

const TRACK_HEIGHT = 15;
const OVERVIEW_HEIGHT = 34;
const AXIS_HEIGHT = 16;
const TICK_DISTANCE = 90;
const STATES = ["running", "runnable", "blocked"];

class Timeline {
  // The listener has chooseRange(range) and chooseThreads(key).
  constructor(element, profile, listener) {
    this.element = element;
    this.profile = profile;
    this.listener = listener;
    this.canvas = element.querySelector("canvas");
    this.buckets = profile.timeline.buckets;
    this.states = new Map();
    this.shown = null;
    this.drag = null;
    this.canvas.addEventListener("pointerdown", (event) => this.pressDown(event));
    this.canvas.addEventListener("pointermove", (event) => this.move(event));
    this.canvas.addEventListener("pointerup", () => this.release());
    this.canvas.addEventListener("pointercancel", () => this.setDrag(null));
    this.canvas.addEventListener("pointerleave", () => showTooltip(null));
    element.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.draw()).observe(element);
  }

  // A boundary between buckets, in seconds from the start of the trace, as --from takes it.
  secondsAt(boundary) {
    const { first, width_us: width } = this.profile.timeline;
    return ((first + boundary) * width) / 1e6;
  }

  boundaryAt(seconds) {
    const { first, width_us: width } = this.profile.timeline;
    return Math.min(Math.max(Math.round((seconds * 1e6) / width) - first, 0), this.buckets);
  }

  // Takes the weight in each bucket and its unit, the threads, and a range or null.
  show(overview, unit, tracks, range) {
    this.shown = { overview, unit, tracks, range };
    const height = AXIS_HEIGHT + OVERVIEW_HEIGHT + tracks.length * TRACK_HEIGHT + MARGIN;
    this.canvas.parentElement.style.height = `${height}px`;
    this.draw();
  }

  get gutter() {
    return Math.min(150, this.element.clientWidth / 4);
  }

  xOf(boundary) {
    return this.gutter + ((this.element.clientWidth - this.gutter - 6) * boundary) / this.buckets;
  }

  bucketAt({ offsetX }) {
    const bucket = Math.floor((offsetX - this.gutter) / (this.xOf(1) - this.gutter));
    return Math.min(Math.max(bucket, 0), this.buckets - 1);
  }

  trackAt({ offsetY }) {
    const y = offsetY - AXIS_HEIGHT - OVERVIEW_HEIGHT;
    return y < 0 ? null : this.shown.tracks[Math.floor((y + this.element.scrollTop) / TRACK_HEIGHT)];
  }

  statesOf(track) {
    if (!this.states.has(track)) this.states.set(track, this.profile.states(track.members));
    return this.states.get(track);
  }

  setDrag(drag) {
    this.drag = drag;
    this.draw();
  }

  get dragged() {
    return [Math.min(...this.drag), Math.max(...this.drag) + 1];
  }

  pressDown(event) {
    if (event.button) return;
    if (event.offsetX < this.gutter) {
      const track = this.trackAt(event);
      return this.listener.chooseThreads(track && this.shown.tracks.length > 1 ? track.key : "");
    }
    this.canvas.setPointerCapture(event.pointerId);
    this.setDrag([this.bucketAt(event)]);
  }

  move(event) {
    const bucket = this.bucketAt(event);
    const track = this.trackAt(event);
    if (this.drag && (this.drag.length > 1 || bucket !== this.drag[0])) {
      this.setDrag([this.drag[0], bucket]);
    }
    const [from, to] = this.drag ? this.dragged : [bucket, bucket + 1];
    const amounts = track
      ? STATES.map((name, at) => `${duration(this.statesOf(track)[at][bucket])} ${name}`).join(", ")
      : figureWithUnit(this.shown.overview[bucket], this.shown.unit);
    const title = element("b", "", `${this.secondsAt(from)} to ${this.secondsAt(to)} s`);
    this.canvas.style.cursor = event.offsetX < this.gutter ? "pointer" : "crosshair";
    showTooltip(this.drag ? [title] : [title, track ? `${track.text}: ${amounts}` : amounts], event);
  }

  // A click without a drag takes the range away.
  release() {
    if (!this.drag) return;
    const range = this.drag.length > 1 ? this.dragged : null;
    this.drag = null;
    this.listener.chooseRange(range);
    this.draw();
  }

  draw() {
    if (!this.shown) return;
    const { clientWidth: width, clientHeight: height, scrollTop } = this.element;
    const context = prepareCanvas(this.canvas, width, height);
    const top = AXIS_HEIGHT + OVERVIEW_HEIGHT;
    const first = Math.floor(scrollTop / TRACK_HEIGHT);
    this.shown.tracks.slice(first, first + height / TRACK_HEIGHT).forEach((track, index) => {
      this.drawTrack(context, track, top + (first + index) * TRACK_HEIGHT - scrollTop);
    });
    context.fillStyle = themeValue("panel");
    context.fillRect(0, 0, width, top);
    this.drawOverview(context);
    this.drawAxis(context);
    const range = this.drag && this.drag.length > 1 ? this.dragged : this.shown.range;
    if (range) this.drawRange(context, range, height);
  }

  // Bars are on whole pixels, or neighbours would show seams.
  drawBar(context, bucket, bottom, height) {
    const left = Math.round(this.xOf(bucket));
    context.fillRect(left, bottom - height, Math.max(Math.round(this.xOf(bucket + 1)) - left, 1), height);
  }

  drawTrack(context, track, y) {
    const filled = new Float32Array(this.buckets);
    const full = TRACK_HEIGHT - 2;
    this.statesOf(track).forEach((amounts, state) => {
      context.fillStyle = themeValue(STATES[state]);
      amounts.forEach((us, bucket) => {
        const wanted = Math.max((full * us) / this.profile.timeline.width_us, 1);
        const height = Math.min(wanted, full - filled[bucket]);
        if (!us) return;
        this.drawBar(context, bucket, y + TRACK_HEIGHT - filled[bucket], height);
        filled[bucket] += height;
      });
    });
    context.fillStyle = themeValue("text");
    context.fillText(fitText(context, track.text, this.gutter - 12), 8, y + TRACK_HEIGHT / 2 + 1);
  }

  drawOverview(context) {
    const most = Math.max(...this.shown.overview);
    context.fillStyle = themeValue("accent");
    this.shown.overview.forEach((weight, bucket) => {
      const height = Math.max(((OVERVIEW_HEIGHT - 4) * weight) / most, 1);
      if (weight) this.drawBar(context, bucket, AXIS_HEIGHT + OVERVIEW_HEIGHT - 2, height);
    });
    context.fillStyle = themeValue("faint");
    context.fillText("All drawn", 8, AXIS_HEIGHT + OVERVIEW_HEIGHT / 2);
  }

  drawAxis(context) {
    const { first, width_us: width } = this.profile.timeline;
    const least = (width * TICK_DISTANCE) / (this.xOf(1) - this.gutter);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = [1, 2, 5, 10].map((digit) => digit * power).find((size) => size >= least);
    context.fillStyle = themeValue("faint");
    for (let us = Math.ceil((first * width) / step) * step; us / width - first < this.buckets; us += step) {
      const x = Math.round(this.xOf(us / width - first));
      context.fillRect(x, 3, 1, AXIS_HEIGHT - 3);
      context.fillText(`${us / 1e6} s`, x + 4, AXIS_HEIGHT / 2 + 1);
    }
  }

  drawRange(context, [from, to], height) {
    context.globalAlpha = 0.7;
    context.fillStyle = themeValue("panel");
    context.fillRect(this.gutter, AXIS_HEIGHT, this.xOf(from) - this.gutter, height);
    context.fillRect(this.xOf(to), AXIS_HEIGHT, this.element.clientWidth, height);
    context.globalAlpha = 1;
    context.fillStyle = themeValue("text");
    for (const edge of [from, to]) context.fillRect(Math.round(this.xOf(edge)), 0, 1, height);
  }
}
