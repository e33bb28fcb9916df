/* A recorded profile, and the part of it that the user has selected. */
import { Samples, STATES } from "page/samples.js";
import * as state from "page/state.js";
import { Tree } from "page/tree.js";
import { formatValue } from "page/units.js";

/** @import { Columns, Document } from "page/data.js" */
/** @import { Health } from "page/health.js" */
/** @import { Range } from "page/samples.js" */

/**
 * Times are nanoseconds from the start of the recording. `process` is an index, as is a thread.
 * @typedef {{pid: number, name: string, command: string}} Process
 * @typedef {{process: number, tid: number, name: string, running_ns: number}} Thread
 *
 * What a runtime did not report is null.
 * @typedef {{process: number, start_ns: number, duration_ns: number | null}} RuntimeEvent
 * @typedef {RuntimeEvent & {number: number | null, generation: number | null, type: string,
 *   reason: string, pause_ns: number | null, suspend_ns: number | null,
 *   heap_after_bytes: number | null, promoted_bytes: number | null, is_estimated?: boolean}} Collection
 * @typedef {RuntimeEvent & {name: string, tier: string, il_bytes: number | null,
 *   native_bytes: number | null}} Compilation
 *
 * @typedef {object} ProfileFields
 * @property {Range} range
 * @property {Process[]} processes
 * @property {Thread[]} threads
 * @property {Collection[]} collections
 * @property {RuntimeEvent[]} pauses
 * @property {RuntimeEvent[]} observed  when processes that report collections were recorded
 * @property {Compilation[]} compilations
 * @property {Health} health
 *
 * @typedef {Document & ProfileFields} ProfileDocument
 */

/**
 * The range kept in the URL under `key`, in microseconds there.
 * @param {"range" | "window"} key
 * @returns {Range | null}
 */
export function getRange(key) {
  const [from, to] = state.getNumbers(key);
  return to > from ? [from * 1000, to * 1000] : null;
}

/** @param {Range} range */
export function fromRange(range) {
  return state.fromNumbers([Math.floor(range[0] / 1000), Math.ceil(range[1] / 1000)]);
}

/**
 * @param {RuntimeEvent} event
 * @returns {Range}
 */
export function rangeOf({ start_ns, duration_ns }) {
  return [start_ns, start_ns + (duration_ns ?? 0)];
}

/**
 * @param {RuntimeEvent} event
 * @param {number} from
 * @param {number} to
 */
export function overlaps(event, from, to) {
  const [start, end] = rangeOf(event);
  return end >= from && start <= to;
}

/** The ids of the states whose samples are not selected. */
export function leftOutStates() {
  return state.get("without").split(".").filter(Boolean);
}

export class Model {
  /**
   * @param {ProfileDocument} data
   * @param {Columns} columns
   */
  constructor(data, columns) {
    this.data = data;
    this.tree = new Tree(data.strings, columns);
    this.samples = new Samples(columns, data.kind);
    /** A weight in words. */
    this.format = (/** @type {number} */ weight) => formatValue(data.kind.unit, weight);
    /** The text of each location's source line, if the page has it. */
    this.source = (/** @type {number} */ location) => data.strings[columns.location_source[location]];
  }

  /** None means all. */
  chosenThreads() {
    return new Set(state.getNumbers("threads").filter((thread) => thread < this.data.threads.length));
  }

  #select = state.memoize((/** @type {string} */ key) => {
    const chosen = this.chosenThreads();
    const threads = chosen.size > 0 ? [...chosen] : [...this.data.threads.keys()];
    const processes = new Set(threads.map((thread) => this.data.threads[thread].process));
    const range = getRange("range");
    const [from, to] = range ?? [-Infinity, Infinity];
    const touches = (/** @type {RuntimeEvent} */ event) =>
      (chosen.size === 0 || processes.has(event.process)) && overlaps(event, from, to);
    const span = range ?? this.data.range;
    const isLeftOut = STATES.map(({ id }) => leftOutStates().includes(id));
    return { key, touches, span, weights: this.samples.weigh(this.tree, threads, [from, to], isLeftOut) };
  });

  /** The same object for as long as the selection stays the same. */
  selection() {
    return this.#select(`${state.get("range")} ${state.get("threads")} ${state.get("without")}`);
  }
}

/** @typedef {ReturnType<Model["selection"]>} Selected */
