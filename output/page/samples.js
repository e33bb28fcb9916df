/* The samples, thread after thread and in time order within each, and sums over them. */

import { weightColumn } from "page/data.js";

/** @import { Columns, SampleKind } from "page/data.js" */
/** @import { Tree } from "page/tree.js" */

/** In the order of enum lane_state in output/html/profile_page.c. Each is also a colour of the style sheet. */
export const STATES = [
  { id: "running", label: "running" },
  { id: "managed", label: "running managed code" },
  { id: "kernel", label: "running in the kernel" },
  { id: "trapped", label: "trapped by the runtime" },
  { id: "runnable", label: "waiting for a CPU" },
  { id: "blocked", label: "blocked" },
  { id: "unknown", label: "running or not: unknown" },
];
const TRAPPED = STATES.findIndex(({ id }) => id === "trapped");

/** In the order of enum pp_cpu_mode. A sample that is off the CPU has the number after them. */
export const CPU_MODES = ["user", "kernel", "not known"];
const IN_KERNEL = CPU_MODES.indexOf("kernel");

/** The places of parts of the time among the quantities of `weigh`, which ends with the last that any sample has. */
export const [KERNEL_PART, OFF_CPU_PART, TRAPPED_PART] = [1, 2, 3];

/** @typedef {[from: number, to: number]} Range nanoseconds from the start of the recording */

export class Samples {
  /**
   * @param {Columns} columns
   * @param {{name: string, kind: SampleKind}} measure
   */
  constructor(columns, { name, kind }) {
    this.kind = kind;
    this.node = columns[`${name}_node`];
    this.state = columns[`${name}_state`];
    this.cpuMode = columns[`${name}_cpu_mode`];
    this.weight = weightColumn(columns, `${name}_weight`, kind.unit);
    /** The time of each sample. If the kind is an interval, it stands for the `weight` before that. */
    this.end = columns[`${name}_step_us`];
    /** Where each thread's samples begin, and one more for the end. */
    this.first = [0];
    this.hasKernel = this.cpuMode.includes(IN_KERNEL);
    this.hasState = STATES.map(() => false);

    const { end, state, hasState } = this;
    for (const length of columns[`${name}_thread_samples`]) {
      const first = this.first[this.first.length - 1];
      for (let i = first, time = 0; i < first + length; i++) {
        end[i] = time += end[i] * 1000;
        hasState[state[i]] = kind.is_time;
      }
      this.first.push(first + length);
    }
  }

  /**
   * The tree's weights for some threads inside `range`. Of an interval, only the part inside counts.
   * @param {Tree} tree
   * @param {Iterable<number>} threads
   * @param {Range} range
   * @param {boolean[]} isLeftOut by state
   */
  weigh(tree, threads, [from, to], isLeftOut) {
    const { node, state, cpuMode, weight, end, hasState, kind: { is_interval: isInterval } } = this;
    const hasParts = hasState.some((found, index) => found && index >= TRAPPED);
    const lastPart = hasParts ? TRAPPED_PART : this.hasKernel ? KERNEL_PART : 0;
    const self = Array.from({ length: lastPart + 1 }, () => new Float64Array(tree.recordedSize));
    const byCpuMode = new Float64Array(CPU_MODES.length + 1);
    const partOf = STATES.map(({ id }) =>
      (id === "trapped" ? TRAPPED_PART : id === "runnable" || id === "blocked" ? OFF_CPU_PART : 0));
    const all = self[0];
    let count = 0;
    for (const thread of threads) {
      for (let i = this.first[thread], last = this.first[thread + 1]; i < last; i++) {
        const start = isInterval ? end[i] - weight[i] : end[i];
        const isBefore = isInterval ? end[i] <= from : end[i] < from;
        if (isBefore || start >= to || isLeftOut[state[i]]) continue;
        const inside = isInterval ? Math.min(end[i], to) - Math.max(start, from) : weight[i];
        count++;
        all[node[i]] += inside;
        byCpuMode[cpuMode[i]] += inside;
        if (cpuMode[i] === IN_KERNEL) self[KERNEL_PART][node[i]] += inside;
        if (hasParts && partOf[state[i]]) self[partOf[state[i]]][node[i]] += inside;
      }
    }
    return { ...tree.weigh(self), count, peakTime: null, byCpuMode: [...byCpuMode.subarray(0, CPU_MODES.length)] };
  }

  /**
   * For each state, how much of each of `width` equal slices of `range` the thread spent in it.
   * This and `find` are for samples of time.
   * @param {number} thread
   * @param {Range} range
   * @param {number} width
   */
  slice(thread, range, width) {
    const { state, weight, end } = this;
    const slices = STATES.map(() => new Float32Array(width));
    for (let i = this.first[thread], last = this.first[thread + 1]; i < last; i++)
      spread(slices[state[i]], range, end[i] - weight[i], end[i]);
    return slices;
  }

  /**
   * The thread's sample at `time` or up to `slack` from it, or -1.
   * @param {number} thread
   * @param {number} time
   * @param {number} slack
   */
  find(thread, time, slack) {
    let [low, high] = [this.first[thread], this.first[thread + 1] - 1];
    if (high < low) return -1;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.end[middle] < time) low = middle + 1;
      else high = middle;
    }
    const isNear = time >= this.end[low] - this.weight[low] - slack && time <= this.end[low] + slack;
    return isNear ? low : -1;
  }
}

/**
 * Add to each of the equal slices of `range` the fraction of it that lies between two times.
 * @param {Float32Array} slices
 * @param {Range} range
 * @param {number} start
 * @param {number} end
 */
export function spread(slices, range, start, end) {
  const scale = slices.length / (range[1] - range[0]);
  const left = Math.max((start - range[0]) * scale, 0);
  const right = Math.min((end - range[0]) * scale, slices.length);
  if (right <= left) return;
  for (let x = Math.floor(left); x < right; x++) slices[x] += Math.min(right, x + 1) - Math.max(left, x);
}
