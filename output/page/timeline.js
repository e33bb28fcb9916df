/* The timeline's rows: a lane for each thread under its process, painted when it comes into view. */
import { blankCanvas, byId, color, fill, make, showTip, span, swatch } from "page/dom.js";
import { collectionLane, compilationLane, memoryLane, threadLane } from "page/lanes.js";
import { leftOutStates } from "page/model.js";
import { RangePicker } from "page/range.js";
import { Roster } from "page/roster.js";
import { STATES } from "page/samples.js";
import { theme } from "page/shell.js";
import * as state from "page/state.js";
import { bytes, moment } from "page/units.js";

/** @import { Lane } from "page/lanes.js" */
/** @import { Model } from "page/model.js" */
/** @import { Range } from "page/samples.js" */

const LANE_PX = 16;
const TALL_LANE_PX = 44;
const LINE_PX = 1.5;
/** How far a click may miss a pause. */
const REACH_PX = 3;

/**
 * @template {{process: number}} Item
 * @param {Item[]} items
 * @param {number} processCount
 */
function byProcess(items, processCount) {
  /** @type {Item[][]} */
  const groups = Array.from({ length: processCount }, () => []);
  for (const item of items) groups[item.process].push(item);
  return groups;
}

/**
 * A key of the legend that also takes its state's samples out of the selection.
 * @param {string} id
 * @param {string} label
 */
function stateSwitch(id, label) {
  const box = Object.assign(document.createElement("input"), { type: "checkbox", name: id, className: "swatch" });
  box.style.background = `var(--${id})`;
  box.onchange = () => {
    const others = leftOutStates().filter((other) => other !== id);
    state.set({ without: (box.checked ? others : [...others, id]).join(".") });
  };
  return make("label", { className: "key", title: "Count this time, or leave it out" }, box, label);
}

/**
 * @param {string} name
 * @param {string} amount
 */
function caption(name, amount) {
  return span("cell", span("who", name), " ", span("busy", amount));
}

export class Timeline {
  /** @type {Map<Element, Lane>} by its track */
  #lanes = new Map();
  /** @type {Map<Element, string>} the tracks in view, and the width, theme and window of their last paint */
  #inView = new Map();
  #observer = new IntersectionObserver((entries) => {
    for (const { target, isIntersecting } of entries) {
      if (isIntersecting) this.#inView.set(target, "");
      else if (this.#inView.delete(target)) target.replaceChildren();
    }
    this.#paint();
  }, { root: byId("timeline"), rootMargin: "100px" });

  /** @param {Model} model */
  constructor(model) {
    const { data, samples } = model;
    const states = STATES.filter((_, i) => samples.hasState[i]);
    this.model = model;
    /** @type {RangePicker} */
    this.picker = new RangePicker(data.range, (event) => this.#eventAt(event));
    this.roster = this.#makeRoster();
    fill(byId("states"),
      ...states.map(({ id, label }) => (states.length > 1 ? stateSwitch(id, label) : swatch(id, label))),
      data.collections.length > 0 && swatch("gc-pause", "GC pause"),
      data.collections.some(({ type }) => type === "background") && swatch("gc-work", "background GC"),
      data.compilations.length > 0 && swatch("jit-work", "compiling"),
      model.heap !== null && swatch("heap", "heap"),
      model.resident.some(({ times }) => times.length > 0) && swatch("resident", "resident"));
    byId("lanes").addEventListener("pointermove", (event) => this.#hover(event));
    byId("lanes").addEventListener("pointerleave", (event) => showTip(event, null));
    byId("everything").onclick = () => state.set({ range: "", threads: "", without: "" });
    new ResizeObserver(() => this.render()).observe(byId("axis"));
  }

  #makeRoster() {
    const { model } = this;
    const { length } = model.data.processes;
    const collections = byProcess(model.data.collections, length);
    const pauses = byProcess(model.data.pauses, length);
    const compilations = byProcess(model.data.compilations, length);
    const heaps = model.heap?.series(length);
    const label = (/** @type {string} */ name) => span("label faint", caption(name, ""));
    return new Roster(model, (i) => {
      const memory = memoryLane(heaps?.[i] ?? { times: [], sizes: [] }, model.resident[i]);
      return [
        memory.most > 0 && this.#row(this.#memoryLabel(memory.most), memory),
        collections[i].length + pauses[i].length > 0 && this.#row(label("GC"), collectionLane(collections[i], pauses[i])),
        compilations[i].length > 0 && this.#row(label("JIT"), compilationLane(compilations[i])),
      ].filter((row) => row !== false);
    }, (thread, button) => this.#row(button, threadLane(model, thread)));
  }

  /**
   * If the heap was sampled, it leads to what was not freed.
   * @param {number} most
   */
  #memoryLabel(most) {
    const { heap, data } = this.model;
    const words = caption("Memory", `to ${bytes(most)}`);
    if (!heap) return span("label faint", words);
    const onclick = () => state.set({ measure: data.measure === "live" ? "" : "live", zoom: "" });
    return make("button", { className: "label memory", tabIndex: -1, title: "Show what was not freed", onclick }, words);
  }

  /**
   * @param {HTMLElement} label
   * @param {Lane} lane
   */
  #row(label, lane) {
    const track = make("div", { className: "track" });
    this.#lanes.set(track, lane);
    this.#observer.observe(track);
    return make("div", { className: lane.line ? "lane tall" : "lane" }, label, track);
  }

  render() {
    this.picker.render();
    this.roster.render();
    byId("everything").hidden = !state.get("range") && !state.get("threads") && !state.get("without");
    for (const box of byId("states").querySelectorAll("input")) box.checked = !leftOutStates().includes(box.name);
    this.#paint();
  }

  #paint() {
    const width = byId("axis").clientWidth;
    const look = `${width} ${theme()} ${state.get("window")}`;
    for (const [track, painted] of this.#inView) {
      const lane = painted !== look && width > 0 && this.#lanes.get(track);
      if (!lane) continue;
      track.replaceChildren(drawLane(lane, this.picker.window(), width));
      this.#inView.set(track, look);
    }
  }

  /**
   * The lane under the pointer, the time there, and the time that a pixel stands for.
   * @param {PointerEvent} event
   */
  #placeOf({ target, clientX }) {
    const [from, to] = this.picker.window();
    const lane = target instanceof Element ? this.#lanes.get(target) : undefined;
    return { lane, time: this.picker.timeAt(clientX), pixel: (to - from) / byId("axis").clientWidth };
  }

  /**
   * The range that a click would select.
   * @param {PointerEvent} event
   */
  #eventAt(event) {
    const { lane, time, pixel } = this.#placeOf(event);
    return lane?.pick?.(time, REACH_PX * pixel) ?? null;
  }

  /** @param {PointerEvent} event */
  #hover(event) {
    const { lane, time, pixel } = this.#placeOf(event);
    if (!lane || this.picker.isDragging) {
      showTip(event, null);
      return;
    }
    byId("lanes").classList.toggle("picking", this.#eventAt(event) !== null);
    showTip(event, [span("faint", moment(time, pixel)), ...lane.describe(time, lane.pick ? REACH_PX * pixel : pixel)]);
  }
}

/**
 * @param {Lane} lane
 * @param {Range} range
 * @param {number} width
 */
function drawLane(lane, range, width) {
  const lanePx = lane.line ? TALL_LANE_PX : LANE_PX;
  const canvas = make("canvas");
  const context = blankCanvas(canvas, width, lanePx);
  const filled = new Float32Array(width);
  for (const [name, slices] of lane.layers(range, width)) {
    context.fillStyle = color(name);
    context.beginPath();
    slices.forEach((part, x) => {
      // A pixel at least, so that a brief wake-up shows in a long recording.
      const height = Math.min(part > 0 ? Math.max(part * lanePx, 1) : 0, lanePx - filled[x]);
      filled[x] += height;
      if (height > 0) context.rect(x, lanePx - filled[x], 1, height);
    });
    context.fill();
  }
  if (lane.line) drawLine(context, ...lane.line(range, width));
  return canvas;
}

/**
 * A line that has gaps where its height is 0.
 * @param {CanvasRenderingContext2D} context of a tall lane
 * @param {string} name of its colour
 * @param {Float32Array} heights
 */
function drawLine(context, name, heights) {
  context.fillStyle = color(name);
  heights.forEach((height, x) => {
    const ends = [height, heights[x - 1] || height].map((part) => (1 - part) * (TALL_LANE_PX - LINE_PX));
    if (height > 0) context.fillRect(x, Math.min(...ends), 1, Math.abs(ends[0] - ends[1]) + LINE_PX);
  });
}
