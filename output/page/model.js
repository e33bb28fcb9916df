/* A recorded profile, and the part of it that the user has selected. */
import { FrameChoice } from "page/choice.js";
import { Heap, residentSeries } from "page/heap.js";
import { Samples, STATES } from "page/samples.js";
import * as state from "page/state.js";
import { Tree } from "page/tree.js";
import { formatValue } from "page/units.js";

/** @import { Columns, Document, SampleKind } from "page/data.js" */
/** @import { Health } from "page/health.js" */
/** @import { Block } from "page/instructions.js" */
/** @import { Range } from "page/samples.js" */
/** @import { Source } from "page/source.js" */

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
 * @typedef {RuntimeEvent & {tid: number, name: string, tier: string, il_bytes: number | null,
 *   native_bytes: number | null}} Compilation
 *
 * `words` follow an amount, as in "12 MB allocated".
 * @typedef {{name: string, words: string, is_of_heap: boolean, kind: SampleKind}} Measure
 *
 * @typedef {object} ProfileFields
 * @property {Measure[]} measures  time first
 * @property {string} measure  the one on which the page opens
 * @property {Range} range
 * @property {Process[]} processes
 * @property {Thread[]} threads
 * @property {Collection[]} collections
 * @property {RuntimeEvent[]} pauses
 * @property {RuntimeEvent[]} observed  when processes that report collections were recorded
 * @property {Compilation[]} compilations
 * @property {Source[]} sources
 * @property {Block[]} code
 * @property {Health} health
 * @property {boolean} is_mostly_managed
 * @property {number} left_out_location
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
    this.choice = new FrameChoice(data, columns, this.tree);
    /** Collections that no sample landed in, with the time at which they were counted. */
    this.untimed = Array.from(columns.untimed_count, (count, i) => ({
      process: columns.untimed_process[i], generation: columns.untimed_generation[i],
      start_ns: columns.untimed_at_ns[i], duration_ns: null, count,
    }));
    this.byMeasure = new Map(data.measures.filter(({ is_of_heap }) => !is_of_heap)
      .map((measure) => [measure.name, new Samples(columns, measure)]));
    /** Those that the lanes show. */
    this.samples = [...this.byMeasure.values()][0];
    this.heap = data.measures.some(({ is_of_heap }) => is_of_heap) ? new Heap(columns, data.range) : null;
    this.resident = residentSeries(columns, data.processes.length);
    /** A weight in words. */
    this.format = (/** @type {number} */ weight) => formatValue(this.measure().kind.unit, weight);
  }

  measure() {
    const named = (/** @type {string} */ wanted) => this.data.measures.find(({ name }) => name === wanted);
    return named(state.get("measure")) ?? named(this.data.measure) ?? this.data.measures[0];
  }

  /** None means all. */
  chosenThreads() {
    return new Set(state.getNumbers("threads").filter((thread) => thread < this.data.threads.length));
  }

  #select = state.memoize((/** @type {string} */ key, /** @type {object} */ frames) => {
    const chosen = this.chosenThreads();
    const threads = chosen.size > 0 ? [...chosen] : [...this.data.threads.keys()];
    const processes = new Set(threads.map((thread) => this.data.threads[thread].process));
    const range = getRange("range");
    const [from, to] = range ?? [-Infinity, Infinity];
    const touches = (/** @type {RuntimeEvent} */ event) =>
      (chosen.size === 0 || processes.has(event.process)) && overlaps(event, from, to);
    const partly = new Set(this.data.threads.filter((_, id) => chosen.size > 0 && !chosen.has(id)).map(({ process }) => process));
    const tids = new Set([...chosen].map((id) => `${this.data.threads[id].process} ${this.data.threads[id].tid}`));
    /** A process that is chosen whole has its threads without samples too. */
    const hasThread = (/** @type {{process: number, tid: number}} */ { process, tid }) =>
      !partly.has(process) || tids.has(`${process} ${tid}`);
    const span = range ?? this.data.range;
    const { name, kind, is_of_heap: isOfHeap } = this.measure();
    const isLeftOut = STATES.map(({ id }) => kind.is_time && leftOutStates().includes(id));
    const weights = isOfHeap && this.heap ? this.heap.weigh(this.tree, name, chosen, [from, to])
      : (this.byMeasure.get(name) ?? this.samples).weigh(this.tree, threads, [from, to], isLeftOut);
    return { key, frames, touches, hasThread, span, weights };
  });

  /** The same object for as long as the selection stays the same. */
  selection() {
    return this.#select(`${state.get("range")} ${state.get("threads")} ${state.get("without")} ${this.measure().name}`,
      this.choice.apply());
  }
}

/** @typedef {ReturnType<Model["selection"]>} Selected */
