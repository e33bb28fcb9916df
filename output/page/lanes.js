/* What each row of the timeline draws, and what it says of the moment under the pointer. */
import { span, swatch } from "page/dom.js";
import { brief } from "page/labels.js";
import { overlaps, rangeOf } from "page/model.js";
import { spread, STATES } from "page/samples.js";
import { bytes, counted, duration } from "page/units.js";

/** @import { Child } from "page/dom.js" */
/** @import { Series } from "page/heap.js" */
/** @import { Collection, Compilation, Model, RuntimeEvent } from "page/model.js" */
/** @import { Range } from "page/samples.js" */

/**
 * @typedef {object} Lane
 * @property {(range: Range, width: number) => [color: string, slices: Float32Array][]} layers
 *   from the bottom up, each with the fraction of the height that it fills at each pixel
 * @property {(range: Range, width: number) => [color: string, heights: Float32Array]} [line]
 *   drawn over the layers; a lane that has one is tall
 * @property {(time: number, slack: number) => Child[]} describe
 * @property {(time: number, slack: number) => Range | null} [pick] what a click selects
 */

const [TIP_LINES, TIP_LETTERS] = [6, 80];
/** Of a lane, at a pixel that an event touches, however briefly. */
const MIN_HEIGHT = 0.3;

/**
 * @param {Model} model
 * @param {number} thread
 * @returns {Lane}
 */
export function threadLane({ samples, tree }, thread) {
  // A lane shows how the thread spent its time, which no other kind of sample tells.
  if (!samples.kind.is_time) return { layers: () => [], describe: () => [] };
  return {
    layers: (range, width) => samples.slice(thread, range, width).map((slices, i) => [STATES[i].id, slices]),
    describe(time, slack) {
      const sample = samples.find(thread, time, slack);
      if (sample < 0) return [];
      const { id, label } = STATES[samples.state[sample]];
      const lines = [swatch(id, `${label}, ${duration(samples.weight[sample])}`)];
      for (let node = tree.nodeOf(samples.node[sample]); node > 0 && lines.length <= TIP_LINES; node = tree.parent[node])
        lines.push(span("name clipped", brief(tree.names[tree.function[node]], TIP_LETTERS)));
      return lines;
    },
  };
}

/**
 * @param {RuntimeEvent[]} events
 * @param {Range} range
 * @param {number} width
 */
function cover(events, range, width) {
  const slices = new Float32Array(width);
  for (const [start, end] of events.map(rangeOf)) spread(slices, range, start, Math.max(end, start + 1));
  return slices.map((part) => (part > 0 ? Math.max(part, MIN_HEIGHT) : 0));
}

/**
 * The events within `slack` of `time`, longest first.
 * @template {RuntimeEvent} Kind
 * @param {Kind[]} events
 * @param {number} time
 * @param {number} slack
 */
function near(events, time, slack) {
  const found = events.filter((event) => overlaps(event, time - slack, time + slack));
  return found.sort((a, b) => (b.duration_ns ?? 0) - (a.duration_ns ?? 0));
}

/**
 * The range of the event at `time`, or else of the longest within `slack` of it.
 * @param {RuntimeEvent[]} events
 * @param {number} time
 * @param {number} slack
 */
function pickFrom(events, time, slack) {
  const [event] = [...near(events, time, 0), ...near(events, time, slack)];
  return event?.duration_ns ? rangeOf(event) : null;
}

/** @param {Collection} collection */
function describeCollection({ number, generation, type, reason, heap_after_bytes: heap }) {
  const parts = [`${type} collection ${number ?? ""}`.trim(), generation !== null && `generation ${generation}`,
    reason, heap !== null && `${bytes(heap)} left`];
  return parts.filter(Boolean).join(", ");
}

/**
 * @param {Collection[]} collections
 * @param {RuntimeEvent[]} pauses
 * @returns {Lane}
 */
export function collectionLane(collections, pauses) {
  const background = collections.filter(({ type }) => type === "background");
  return {
    layers: (range, width) =>
      [["gc-pause", cover(pauses, range, width)], ["gc-work", cover(background, range, width)]],
    describe: (time, slack) => [
      ...near(pauses, time, slack).slice(0, 1).map(({ duration_ns }) =>
        swatch("gc-pause", `paused for ${duration(duration_ns ?? 0)}`)),
      ...near(collections, time, slack).slice(0, TIP_LINES).map(describeCollection),
    ],
    pick: (time, slack) => pickFrom(pauses, time, slack) ?? pickFrom(background, time, slack),
  };
}

/**
 * @param {Compilation[]} compilations
 * @returns {Lane}
 */
export function compilationLane(compilations) {
  return {
    layers: (range, width) => [["jit-work", cover(compilations, range, width)]],
    describe(time, slack) {
      const found = near(compilations, time, slack);
      return [found.length > 0 && swatch("jit-work", `${counted(found.length, "method")} compiled`),
        ...found.slice(0, TIP_LINES).map(({ name }) => span("name clipped", brief(name, TIP_LETTERS)))];
    },
    pick: (time, slack) => pickFrom(compilations, time, slack),
  };
}

/**
 * The largest size in each of `width` equal slices of `range`.
 * @param {Series} series
 * @param {Range} range
 * @param {number} width
 */
function largest({ times, sizes }, [from, to], width) {
  const slices = new Float64Array(width);
  for (let x = 0, next = 0; x < width; x++) {
    while (next < times.length && times[next] <= from + ((to - from) * x) / width) next++;
    slices[x] = sizes[next - 1] ?? 0;
    for (; next < times.length && times[next] < from + ((to - from) * (x + 1)) / width; next++)
      slices[x] = Math.max(slices[x], sizes[next]);
  }
  return slices;
}

/**
 * The heap as an area and the resident memory as a line, both to the scale of `most`.
 * @param {Series} heap
 * @param {Series} resident
 * @returns {Lane & {most: number}}
 */
export function memoryLane(heap, resident) {
  const most = [heap, resident].flatMap(({ sizes }) => sizes).reduce((a, b) => Math.max(a, b), 0);
  /** @type {(series: Series, range: Range, width: number) => Float32Array} */
  const heights = (series, range, width) => Float32Array.from(largest(series, range, width), (size) => size / most);
  return {
    most,
    layers: (range, width) => [["heap", heights(heap, range, width)]],
    line: (range, width) => ["resident", heights(resident, range, width)],
    describe: (time, slack) => Object.entries({ heap, resident }).map(([name, series]) =>
      series.times.length > 0 && swatch(name, `${name} ${bytes(largest(series, [time, time + slack], 1)[0])}`)),
  };
}
